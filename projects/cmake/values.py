"""The commands that only compute variables, such as `list`, `string`, `math` and `file`."""

import ast
import glob
import operator
import os
import re
from collections.abc import Callable
from pathlib import Path

from .syntax import items, pattern
from .variables import UNKNOWN, Variables

# The operators of `math`, with C's meaning.
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: _quotient(left, right),
    ast.Mod: lambda left, right: left - right * _quotient(left, right),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: lambda left, right: left << (right & 63),
    ast.RShift: operator.rshift,
}
_UNPARSED = "UNPARSED_ARGUMENTS"


def compute(command: str, words: list[str], variables: Variables, folder: Path) -> None:
    """Runs such a command, and passes over any other. `folder` is the current source folder."""
    match [command, *words]:
        case ["list", action, name, *rest]:
            _list(action, name, rest, variables)
        case ["string", *_]:
            _string(words, variables)
        case ["math", "EXPR", name, text, *_]:
            variables.set(name, UNKNOWN)  # and so it stays, if the expression cannot be computed
            variables.set(name, str(_calculated(ast.parse(text.strip(), mode="eval").body)))
        case ["file", "GLOB" | "GLOB_RECURSE" as mode, name, *rest]:
            variables.set(name, ";".join(_glob(rest, folder, is_recursive=mode != "GLOB")))
        case ["file", "RELATIVE_PATH", name, start, path]:
            variables.set(name, os.path.relpath(path, start))
        case ["file", "READ" | "STRINGS", _, name, *_]:
            variables.set(name, UNKNOWN)
        case ["aux_source_directory", place, name]:
            found = sorted(f"{place}/{path.name}" for path in (folder / place).glob("*.c*"))
            variables.set(name, ";".join([*variables.elements(name), *found]))
        case ["get_filename_component", name, path, part, *rest]:
            base = folder / rest[1] if rest[:1] == ["BASE_DIR"] else folder
            variables.set(name, _component(path, part, base))
        case ["execute_process", *_] if "OUTPUT_VARIABLE" in words[:-1]:
            variables.set(words[words.index("OUTPUT_VARIABLE") + 1], UNKNOWN)
        case ["find_package", name, *_]:  # the user's own build finds it
            variables.set(f"{name}_FOUND", "TRUE")


def parse_arguments(words: list[str], variables: Variables) -> None:
    """Runs `cmake_parse_arguments`: a prefix, three lists of keywords, and then the arguments."""
    prefix, arguments = words[0], words[4:]
    switches, with_one_value, with_many_values = items(words[1]), items(words[2]), items(words[3])
    found: dict[str, list[str]] = {keyword: [] for keyword in (*with_one_value, *with_many_values, _UNPARSED)}
    keyword = _UNPARSED
    for word in (item for argument in arguments for item in items(argument)):
        if word in switches:
            keyword = _UNPARSED
        elif word in found:
            keyword = word
        elif keyword in with_one_value:
            found[keyword] = [word]
            keyword = _UNPARSED
        else:
            found[keyword].append(word)
    for switch in switches:
        variables.set(f"{prefix}_{switch}", "TRUE" if switch in arguments else "FALSE")
    for keyword, values in found.items():
        variables.set(f"{prefix}_{keyword}", ";".join(values) or None)


def _list(action: str, name: str, words: list[str], variables: Variables) -> None:
    """Runs `list`. An action with an output variable binds `name` anew, so the result goes there."""
    values = variables.elements(name)
    match [action, *words]:
        case ["APPEND", *more] if more:
            values += more
        case ["PREPEND", *more]:
            values[:0] = more
        case ["INSERT", index, *more]:
            values[int(index) : int(index)] = more
        case ["REMOVE_ITEM", *gone] if values:
            values = [value for value in values if value not in gone]
        case ["REMOVE_AT", *indices]:
            gone = {range(len(values))[int(index)] for index in indices}
            values = [value for at, value in enumerate(values) if at not in gone]
        case ["REMOVE_DUPLICATES"] if values:
            values = list(dict.fromkeys(values))
        case ["REVERSE"] if values:
            values.reverse()
        case ["SORT", *_] if values:
            values.sort()
        case ["FILTER", mode, "REGEX", text] if values:
            values = [value for value in values if bool(pattern(text).search(value)) == (mode == "INCLUDE")]
        case ["TRANSFORM", "PREPEND" | "APPEND" as end, text, *rest]:
            values = [text + value if end == "PREPEND" else value + text for value in values]
            if "OUTPUT_VARIABLE" in rest:
                name = rest[-1]
        case ["LENGTH", name]:
            values = [str(len(values))]
        case ["GET", *indices, name]:
            values = [values[int(index)] for index in indices] if values else ["NOTFOUND"]
        case ["FIND", value, name]:
            values = [str(values.index(value) if value in values else -1)]
        case ["JOIN", glue, name]:
            values = [glue.join(values)]
        case _:
            return
    variables.set(name, ";".join(values))


def _string(words: list[str], variables: Variables) -> None:
    match words:
        case ["TOLOWER", text, name]:
            value = text.lower()
        case ["TOUPPER", text, name]:
            value = text.upper()
        case ["STRIP", text, name]:
            value = text.strip()
        case ["LENGTH", text, name]:
            value = str(len(text))
        case ["APPEND", name, *texts]:
            value = (variables.get(name) or "") + "".join(texts)
        case ["PREPEND", name, *texts]:
            value = "".join(texts) + (variables.get(name) or "")
        case ["CONCAT", name, *texts]:
            value = "".join(texts)
        case ["JOIN", glue, name, *texts]:
            value = glue.join(texts)
        case ["FIND", text, part, name, *reverse]:
            value = str(text.rfind(part) if reverse else text.find(part))
        case ["SUBSTRING", text, start, length, name]:
            value = text[int(start) :]
            if length != "-1":
                value = value[: int(length)]
        case ["REPLACE", old, new, name, *texts] if old:
            value = "".join(texts).replace(old, new)
        case ["REGEX", "MATCH", text, name, *texts]:
            variables.set_matches(found := pattern(text).search("".join(texts)))
            value = found[0] if found else ""
        case ["REGEX", "MATCHALL", text, name, *texts]:
            value = ";".join(found[0] for found in pattern(text).finditer("".join(texts)))
        case ["REGEX", "REPLACE", text, new, name, *texts]:
            value = pattern(text).sub(re.sub(r"\\(\d)", r"\\g<\1>", new), "".join(texts))
        case _:
            return
    variables.set(name, value)


def _quotient(dividend: int, divisor: int) -> int:
    """Divides and rounds towards zero, as C does."""
    magnitude = abs(dividend) // abs(divisor)
    return magnitude if (dividend < 0) == (divisor < 0) else -magnitude


def _calculated(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_calculated(operand)
        case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
            return _ARITHMETIC[type(operation)](_calculated(left), _calculated(right))
    raise ValueError("not CMake's arithmetic")


def _component(path: str, part: str, base: Path) -> str:
    """Returns that part of the path, or else the whole path made absolute."""
    name = os.path.basename(path)
    stem, dot, extension = name.partition(".")
    return {
        "DIRECTORY": os.path.dirname(path.rstrip("/")),
        "PATH": os.path.dirname(path.rstrip("/")),
        "NAME": name,
        "NAME_WE": stem,
        "EXT": dot + extension,
        "NAME_WLE": os.path.splitext(name)[0],
        "LAST_EXT": os.path.splitext(name)[1],
    }.get(part, os.path.normpath(base / path))


def _glob(words: list[str], folder: Path, is_recursive: bool) -> list[str]:
    """Returns the paths of `file(GLOB)` or `file(GLOB_RECURSE)`, given its words after the variable."""
    options = {"RELATIVE": "", "LIST_DIRECTORIES": "false" if is_recursive else "true"}
    found: set[str] = set()
    remaining = iter(words)
    for word in remaining:
        if word in options:
            options[word] = next(remaining, "")
            continue
        path = folder / word
        # After an unset variable, `${TOOLKIT}/*.cpp` would search the whole disk.
        is_near_project = path.parts[:2] == folder.parts[:2]
        if word == "CONFIGURE_DEPENDS" or not is_near_project:
            continue
        if is_recursive:
            path = path.parent / "**" / path.name
        # Brackets in the project's own path are not a pattern.
        found.update(glob.glob(str(path).replace("[", "[[]"), recursive=is_recursive))
    if options["LIST_DIRECTORIES"].lower() in ("false", "off"):
        found = set(filter(os.path.isfile, found))
    if options["RELATIVE"]:
        return sorted(os.path.relpath(path, options["RELATIVE"]) for path in found)
    return sorted(found)
