"""The commands that only compute a variable: `list`, `string`, `math`, `file` and `get_filename_component`."""

import ast
import glob
import operator
import os
import re
from pathlib import Path

from .syntax import pattern
from .variables import UNKNOWN, Variables

_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.BitXor: operator.xor}
_ARITHMETIC |= {ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.RShift: operator.rshift}
_ARITHMETIC |= {ast.LShift: lambda a, b: a << (b & 63), ast.Div: lambda a, b: _quotient(a, b)}
_ARITHMETIC |= {ast.Mod: lambda a, b: a - b * _quotient(a, b)}


def compute(command: str, words: list[str], variables: Variables, folder: Path) -> None:
    """Does nothing for any other command. `folder` is the current source folder."""
    match [command, *words]:
        case ["list", action, name, *rest]:
            _list(action, name, rest, variables)
        case ["string", *_]:
            _string(words, variables)
        case ["math", "EXPR", name, text, *_]:
            variables.set(name, UNKNOWN)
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


def _list(action: str, name: str, words: list[str], variables: Variables) -> None:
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
            name = rest[-1] if "OUTPUT_VARIABLE" in rest else name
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
            value = text[int(start) :][: None if length == "-1" else int(length)]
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


def _quotient(a: int, b: int) -> int:
    """Rounds towards zero, as C does."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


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
    options = {"RELATIVE": "", "LIST_DIRECTORIES": "false" if is_recursive else "true"}
    found, remaining = set(), iter(words)
    for word in remaining:
        path = folder / word
        if word in options:
            options[word] = next(remaining, "")
        # After an unset variable, `${TOOLKIT}/*.cpp` would search the whole disk.
        elif word != "CONFIGURE_DEPENDS" and path.parts[:2] == folder.parts[:2]:
            # Brackets in the project's own path are not a pattern.
            literal = str(path.parent / "**" / path.name if is_recursive else path).replace("[", "[[]")
            found.update(glob.glob(literal, recursive=is_recursive))
    if options["LIST_DIRECTORIES"].lower() in ("false", "off"):
        found = set(filter(os.path.isfile, found))
    return sorted(os.path.relpath(path, options["RELATIVE"]) if options["RELATIVE"] else path for path in found)
