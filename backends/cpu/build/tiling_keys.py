"""Finds the tiling keys for which the vendor's build makes a kernel.

That build reads the preprocessed text, and takes the digits with which the argument of each TILING_KEY_IS begins. So
a key counts in code that never runs, and does not count in an `else`, under a false `#if`, or as a named constant.
"""

import re
from dataclasses import dataclass

# What our headers' TILING_KEY_ macros expand to.
_COMPARISON = re.compile(r"(?:ascend_emu::is_tiling_key|TILING_KEY_VAR == )\(")
_LEADING_NUMBER = re.compile(r"-?\d+")
# In a build that holds many candidate edits, an argument chooses among several. The edit that wins is built alone.
_CHOICE = "ascend_emu::choice"
# A key is a uint64_t, so a negative one wraps round.
_KEY_RANGE = 1 << 64
_IF_OF_KEYS = re.compile(rb"\bif(?=\s*\(\s*TILING_KEY_IS\(\s*\w+\s*\)(?:\s*\|\|\s*TILING_KEY_IS\(\s*\w+\s*\))*\s*\))")
_MACRO_WITH_CHOICE = re.compile(rb"#\s*define[^\n]*" + _CHOICE.encode())


@dataclass(frozen=True)
class TilingKeys:
    """The keys that one kernel is built for."""

    built: tuple[int, ...] = (0,)  # with no key in its text, a kernel is built for this one
    ignored: str = ""  # the first argument that is no number


def keys_in(preprocessed: str) -> TilingKeys:
    """Returns the keys in a kernel's preprocessed text."""
    numbers: list[str] = []
    ignored = ""
    for comparison in _COMPARISON.finditer(preprocessed):
        for argument in _arguments(preprocessed, comparison.end()):
            if _CHOICE in argument:
                numbers += _LEADING_NUMBER.findall(argument)
            elif number := _LEADING_NUMBER.match(argument):
                numbers.append(number[0])
            elif not ignored:
                ignored = " ".join(argument.split())
    if not numbers:
        return TilingKeys(ignored=ignored)
    return TilingKeys(tuple(sorted({int(number) % _KEY_RANGE for number in numbers})), ignored)


def with_other_keys_discarded(files: dict[str, bytes]) -> dict[str, bytes]:
    """Makes each `if` on the tiling key an `if constexpr`, so that g++ instantiates nothing for the other keys."""
    if any(map(_MACRO_WITH_CHOICE.search, files.values())):
        return files
    return {path: _IF_OF_KEYS.sub(b"if constexpr", code) for path, code in files.items()}


def _arguments(text: str, start: int) -> list[str]:
    """Splits the text from `start` to the parenthesis that closes the call."""
    arguments, depth = [], 0
    for at in range(start, len(text)):
        if depth == 0 and text[at] in ",)":
            arguments.append(text[start:at].strip())
            start = at + 1
            if text[at] == ")":
                break
        elif text[at] == "(":
            depth += 1
        elif text[at] == ")":
            depth -= 1
    return arguments
