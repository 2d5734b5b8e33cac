"""The conditions of `if` and `while`, and generator expressions."""

import operator
import os
import re
from collections.abc import Callable, Container

from .syntax import Argument, items, pattern
from .variables import UNKNOWN, Variables

_TRUE = ("1", "ON", "YES", "TRUE", "Y")
_FALSE = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
_NUMBER = re.compile(r"\s*[-+]?(?:0x[0-9a-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.IGNORECASE)
_ORDERS = {"EQUAL": operator.eq, "LESS": operator.lt, "GREATER": operator.gt}
_ORDERS |= {"LESS_EQUAL": operator.le, "GREATER_EQUAL": operator.ge}
_COMPARISONS = {"MATCHES", "IN_LIST", *(kind + order for kind in ("", "STR", "VERSION_") for order in _ORDERS)}
_INNERMOST = re.compile(r"\$<((?:(?!\$<)[^>])*)>")


def is_false(value: str) -> bool:
    return value.upper() in _FALSE or value.endswith("-NOTFOUND")


def version(text: str) -> list[int]:
    """Without its trailing zeros, so that 3.1 equals 3.1.0."""
    found = re.match(r"[\d.]*", text)
    parts = [int(part or 0) for part in found[0].split(".")] if found else []
    while parts and not parts[-1]:
        parts.pop()
    return parts


def _number(text: str) -> float | None:
    if not (found := _NUMBER.match(text)):
        return None
    return float.fromhex(found[0]) if "x" in found[0].lower() else float(found[0])


def _result(truth: object) -> Argument:
    return Argument("1" if truth else "0", "quoted")


class Conditions:
    def __init__(self, variables: Variables, commands: Container[str], targets: Container[str]) -> None:
        self._variables = variables
        self._tests: dict[str, Callable[[str], bool]] = {
            "DEFINED": self._is_defined,
            "EXISTS": os.path.exists,
            "IS_DIRECTORY": os.path.isdir,
            "IS_SYMLINK": os.path.islink,
            "IS_ABSOLUTE": os.path.isabs,
            "COMMAND": lambda name: name.lower() in commands or name.startswith("ascendc_"),
            "TARGET": lambda name: name in targets,
            "POLICY": lambda name: True,
        }

    def hold(self, arguments: list[Argument]) -> bool:
        """Takes expanded arguments. What CMake would refuse is false."""
        groups: list[list[Argument]] = [[]]
        for argument in arguments:
            if argument == Argument("("):
                groups.append([])
            elif argument == Argument(")") and len(groups) > 1:
                inner = self._flat(groups.pop())
                groups[-1].append(_result(inner))
            else:
                groups[-1].append(argument)
        return len(groups) == 1 and self._flat(groups[0])

    def _flat(self, words: list[Argument]) -> bool:
        """Reduces in CMake's own order: each level sweeps from the left, and moves on past each result.

        So AND binds no tighter than OR, and `A OR B AND C OR D` is `(A OR B) AND (C OR D)`.
        """
        for step in (self._test, self._comparison, self._negation, self._junction):
            length = None
            while length != len(words):
                length, at = len(words), 0
                while at < len(words):
                    if reduced := step(words[at : at + 3]):
                        words[at : at + reduced[0]] = [_result(reduced[1])]
                    at += 1
        return len(words) == 1 and self._truth(words[0])

    def _test(self, words: list[Argument]) -> tuple[int, bool] | None:
        """Returns how many words it takes, and their value; as do the three that follow."""
        if len(words) < 2 or not _is_keyword(words[0], self._tests):
            return None
        return 2, self._tests[words[0].text](words[1].text)

    def _comparison(self, words: list[Argument]) -> tuple[int, bool] | None:
        if len(words) > 1 and words[0] == Argument("MATCHES"):  # its left side was empty
            return 2, False
        if len(words) < 3 or not _is_keyword(words[1], _COMPARISONS):
            return None
        left, name, right = self._value(words[0]), words[1].text, self._value(words[2])
        if name == "MATCHES":
            self._variables.set_matches(found := pattern(words[2].text).search(left))
            return 3, found is not None
        if name == "IN_LIST":
            listed = self._variables.get(words[2].text)
            return 3, listed is not None and left in (items(listed) or [""])
        if name.startswith("STR"):
            return 3, _ORDERS[name.removeprefix("STR")](left, right)
        if name.startswith("VERSION_"):
            return 3, _ORDERS[name.removeprefix("VERSION_")](version(left), version(right))
        first, second = _number(left), _number(right)
        return 3, first is not None and second is not None and _ORDERS[name](first, second)

    def _negation(self, words: list[Argument]) -> tuple[int, bool] | None:
        return (2, not self._truth(words[1])) if len(words) > 1 and words[0] == Argument("NOT") else None

    def _junction(self, words: list[Argument]) -> tuple[int, bool] | None:
        if len(words) < 3 or not _is_keyword(words[1], ("AND", "OR")):
            return None
        return 3, (all if words[1].text == "AND" else any)(map(self._truth, words[::2]))

    def _value(self, word: Argument) -> str:
        value = self._variables.get(word.text) if word.form == "plain" else None
        return word.text if value is None else value

    def _truth(self, word: Argument) -> bool:
        if word.text.upper() in _TRUE or is_false(word.text):
            return not is_false(word.text)
        if _NUMBER.fullmatch(word.text):
            return bool(_number(word.text))
        return word.form == "plain" and not is_false(self._variables.get(word.text) or "")

    def _is_defined(self, name: str) -> bool:
        if name.startswith("ENV{"):
            return name[4:-1] in self._variables.environment
        if name.startswith("CACHE{"):
            return name[6:-1] in self._variables.cache
        return self._variables.get(name) is not None


def _is_keyword(word: Argument, keywords: Container[str]) -> bool:
    return word.form == "plain" and word.text in keywords


def generated(values: list[str], build_type: str) -> list[str]:
    """Evaluates the generator expressions in a list, and leaves out the elements that cannot be known."""

    def evaluate(match: re.Match[str]) -> str:
        name, _, text = match[1].partition(":")
        parts = text.split(",")
        truths = {
            "BOOL": not is_false(text),
            "NOT": text == "0",
            "AND": "0" not in parts,
            "OR": "1" in parts,
            "STREQUAL": len(set(parts)) == 1,
            "EQUAL": len(set(parts)) == 1,
            "CONFIG": build_type.lower() in text.lower().split(","),
            "COMPILE_LANGUAGE": not {"C", "ASM"}.issuperset(parts),
        }
        if name in ("1", "BUILD_INTERFACE"):
            return text
        if name in ("0", "INSTALL_INTERFACE", UNKNOWN):
            return ""
        if name == "IF" and len(parts) == 3 and parts[0] in ("0", "1"):
            return parts[1] if parts[0] == "1" else parts[2]
        return str(int(truths[name])) if name in truths and UNKNOWN not in text else UNKNOWN

    text, count = ";".join(values), 1
    while count:
        text, count = _INNERMOST.subn(evaluate, text)
    return [value for value in items(text) if value and UNKNOWN not in value]
