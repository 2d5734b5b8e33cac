"""Reads a project's CMake files far enough to learn each source's definitions, include folders and options.

CMake itself cannot be run: the files import the vendor's toolkit.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

_TOKEN = re.compile(r'#\[\[.*?\]\]|#[^\n]*|"((?:\\.|[^"\\])*)"|([()])|([^\s()"#]+)', re.DOTALL)
_REFERENCE = re.compile(r"\$\{([^${}]*)\}")
_KEYWORDS = {"STATIC", "SHARED", "MODULE", "OBJECT", "PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER"}
_FALSE = {"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"}


@dataclass
class Target:
    sources: list[Path] = field(default_factory=list)
    include_dirs: list[Path] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


def _commands(text: str) -> Iterator[tuple[str, list[tuple[str, bool]]]]:
    """Each command's name and its arguments, with whether they were quoted."""
    name, arguments, depth = "", [], 0
    for match in _TOKEN.finditer(text):
        quoted, bracket, word = match.groups()
        if bracket:
            depth += 1 if bracket == "(" else -1
            if depth == 0:
                yield name.lower(), arguments
                arguments = []
        elif depth == 0:
            name = word or name
        elif quoted is not None or word:
            arguments.append((word or quoted, quoted is not None))


class CMakeProject:
    def __init__(self, project: Path, soc: str, given: Mapping[str, str] | None = None) -> None:
        """`given` are variables as from -D."""
        self.targets: dict[str, Target] = defaultdict(Target)
        self._everywhere = Target()
        self._variables = {"SOC_VERSION": soc, "PROJECT_SOURCE_DIR": str(project), "CMAKE_SOURCE_DIR": str(project)}
        self._variables |= given or {}
        self._read: set[Path] = set()
        self._sources_root = project / "csrc"
        self._run(project / "CMakeLists.txt")
        self._variables.setdefault("PROJECT_OP_SRC_BASE", str(self._sources_root))
        self._run(self._sources_root / "CMakeLists.txt")

    def flags_for(self, source: Path) -> Target:
        own = next((target for target in self.targets.values() if source in target.sources), Target())
        shared = self._everywhere
        return Target(
            own.sources,
            own.include_dirs + shared.include_dirs,
            shared.defines + own.defines,
            shared.options + own.options,
        )

    def _run(self, path: Path) -> None:
        if path in self._read or not path.is_file():
            return
        self._read.add(path)
        # One entry per open block: whether its current branch runs, and whether any branch has.
        blocks: list[tuple[bool, bool]] = []
        for name, raw in _commands(path.read_text(encoding="utf-8-sig", errors="replace")):
            self._variables["CMAKE_CURRENT_SOURCE_DIR"] = self._variables["CMAKE_CURRENT_LIST_DIR"] = str(path.parent)
            arguments = self._expand(raw)
            if name in ("if", "function", "macro", "foreach", "while"):
                runs = name == "if" and self._holds(arguments)
                blocks.append((runs, runs))
            elif name in ("elseif", "else") and blocks:
                runs = not blocks[-1][1] and (name == "else" or self._holds(arguments))
                blocks[-1] = (runs, runs or blocks[-1][1])
            elif name.startswith("end") and blocks:
                blocks.pop()
            elif arguments and all(runs for runs, _ in blocks):
                self._assign(name, arguments, path.parent)
                self._describe(name, arguments, path.parent)

    def _expand(self, raw: list[tuple[str, bool]]) -> list[str]:
        arguments = []
        for text, quoted in raw:
            for _ in range(8):
                # An unknown prefix must not turn `${TOOLKIT}/include` into the system's `/include`.
                unknown = "" if quoted or _REFERENCE.fullmatch(text) else "<unset>"
                text = _REFERENCE.sub(lambda match, unknown=unknown: self._variables.get(match[1], unknown), text)
            arguments += [text] if quoted else [part for part in text.split(";") if part]
        return arguments

    def _holds(self, words: list[str]) -> bool:
        for joiner, combine in (("OR", any), ("AND", all)):
            if joiner in words:
                at = words.index(joiner)
                return combine((self._holds(words[:at]), self._holds(words[at + 1 :])))
        values = [self._variables.get(word, word) for word in words]
        match words:
            case ["NOT", *rest]:
                return not self._holds(rest)
            case ["DEFINED", name]:
                return name in self._variables
            case ["EXISTS", path]:
                return os.path.exists(path)
            case [_, "STREQUAL" | "EQUAL", _]:
                return values[0] == values[2]
            case [_, "IN_LIST", _]:
                return values[0] in values[2].split(";")
            case [_, "MATCHES", pattern]:
                try:
                    return re.search(pattern, values[0]) is not None
                except re.error:
                    return False
            case [word]:
                known = word in self._variables or word.upper() in ("1", "ON", "YES", "TRUE")
                return known and values[0].upper() not in _FALSE
        return False

    def _assign(self, command: str, arguments: list[str], folder: Path) -> None:
        variables = self._variables
        match [command, *arguments]:
            case ["set", name, *values] if "CACHE" in values:
                variables.setdefault(name, ";".join(values[: values.index("CACHE")]))
            case ["set", name, *values]:
                variables[name] = ";".join(value for value in values if value != "PARENT_SCOPE")
            case ["option", name, _, value]:
                variables.setdefault(name, value)
            case ["list", "APPEND", name, *values]:
                variables[name] = ";".join(filter(None, [variables.get(name), *values]))
            case ["string", "TOLOWER" | "TOUPPER" as case, text, name]:
                variables[name] = text.lower() if case == "TOLOWER" else text.upper()
            case ["file", "GLOB" | "GLOB_RECURSE" as mode, name, *patterns]:
                variables[name] = ";".join(match for p in patterns for match in _glob(folder, p, mode != "GLOB"))
            case ["add_subdirectory", name, *_] if self._sources_root in (folder / name, *(folder / name).parents):
                self._run(folder / name / "CMakeLists.txt")

    def _describe(self, command: str, arguments: list[str], folder: Path) -> None:
        on_target = command.startswith(("target_", "ascendc_")) or command in ("add_library", "add_executable")
        target = self.targets[arguments[0]] if on_target else self._everywhere
        values = [value for value in arguments[on_target:] if value not in _KEYWORDS and "<" not in value]
        paths = [Path(os.path.normpath(folder / value)) for value in values]
        if command in ("add_library", "add_executable", "ascendc_library", "target_sources"):
            target.sources += paths
        elif command.endswith("include_directories"):
            target.include_dirs += paths
        elif command.endswith("definitions"):
            target.defines += [value.removeprefix("-D") for value in values]
        elif command.endswith("compile_options"):
            target.options += values
            target.defines += [value[2:] for value in values if value.startswith("-D")]


def _glob(folder: Path, pattern: str, recursive: bool) -> list[str]:
    path = folder / pattern
    # Brackets in the project's own path are not a pattern.
    literal = str(path.parent / "**" / path.name if recursive else path).replace("[", "[[]")
    return sorted(glob.glob(literal, recursive=True))
