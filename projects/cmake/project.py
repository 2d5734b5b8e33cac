"""Follows a project's CMake files: their blocks, functions, included files and subfolders."""

import contextlib
import os
import platform
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from ...core.errors import NotChecked
from .conditions import Conditions, generated, version
from .syntax import Argument, Command, items, parse
from .targets import Flags, Targets
from .values import compute
from .variables import Variables

# A loop or a recursion may wait for the result of a command that is not followed, and so never end.
_MOST_TURNS = 1000
_DEEPEST = 100
_MOST_COMMANDS = 500_000
# These must suit our own build: its C++ library, and its coroutines.
_OWN_MACROS = ("_GLIBCXX_", "_FORTIFY_SOURCE")
_PLATFORM = {"CMAKE_SYSTEM_NAME": "Linux", "UNIX": "1", "LINUX": "1", "CMAKE_VERSION": "3.25.0"}
_DESCRIBING = ("add_", "target_", "ascendc_", "include_", "remove_", "set_", "npu_op_", "pybind11_")
_TOOLKIT = re.compile(
    r"ascendc_(?:compile_\w+|include_directories|(?:fatbin_)?library)|npu_op_\w+|add_ops_compile_options"
)

_Jump = Literal["break", "continue", "return"] | None


class CMakeProject:
    def __init__(self, project: Path, soc: str, given: Mapping[str, str] | None = None) -> None:
        """`given` are variables as from -D."""
        self._variables = Variables({"SOC_VERSION": soc, **(given or {})})
        self._targets = Targets(soc)
        self.targets = self._targets.by_name
        self._functions: dict[str, Command] = {}
        self._conditions = Conditions(self._variables, self._functions, self.targets)
        self._guarded: set[Path] = set()
        self._depth = self._count = 0
        self._folder, self._policies = project, version("3.16")
        self._variables.scopes[0] |= _PLATFORM | {"CMAKE_SYSTEM_PROCESSOR": platform.machine()}
        self._variables.scopes[0] |= dict.fromkeys(("PROJECT_SOURCE_DIR", "CMAKE_SOURCE_DIR"), str(project))
        for name in ("CMAKE_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR", "PROJECT_BINARY_DIR"):
            self._variables.set(name, str(project / "build"))
        self._run_folder(project)
        # A torch extension's operators are wanted even where the top file leaves them out, or is missing.
        self._variables.scopes[0].setdefault("PROJECT_OP_SRC_BASE", str(project / "csrc"))
        self._add_subdirectory(project / "csrc")

    def flags_for(self, source: Path) -> Flags:
        flags = self._targets.flags_for(source)
        flags.defines = list(dict.fromkeys(define for define in flags.defines if not define.startswith(_OWN_MACROS)))
        return flags

    def _run_folder(self, folder: Path) -> None:
        self._variables.set("CMAKE_CURRENT_SOURCE_DIR", str(folder))
        self._run_file(folder / "CMakeLists.txt")
        names = ("CMAKE_CXX_FLAGS", f"CMAKE_CXX_FLAGS_{self._build_type.upper()}", "CMAKE_ASC_FLAGS")
        words = " ".join(self._variables.get(name) or "" for name in names).split()
        self._targets.folders[folder].compiler_flags = generated(words, self._build_type)

    @property
    def _build_type(self) -> str:
        return self._variables.get("CMAKE_BUILD_TYPE") or ""

    def _add_subdirectory(self, folder: Path) -> None:
        if folder in self._targets.folders or not os.path.isfile(folder / "CMakeLists.txt"):
            return
        self._targets.enter(folder, self._folder)
        outer, self._folder = (self._folder, self._policies), folder
        with self._scope():
            self._run_folder(folder)
        self._folder, self._policies = outer

    def _include(self, name: str) -> None:
        modules = [Path(folder, f"{name}.cmake") for folder in self._variables.elements("CMAKE_MODULE_PATH")]
        paths = (Path(os.path.normpath(self._folder / path)) for path in (*modules, name))
        if path := next(filter(os.path.isfile, paths), None):
            self._run_file(path)

    def _run_file(self, path: Path) -> None:
        if path in self._guarded or not os.path.isfile(path):
            return
        own = {"CMAKE_CURRENT_LIST_DIR": str(path.parent), "CMAKE_CURRENT_LIST_FILE": str(path)}
        outer = {name: self._variables.get(name) for name in own}
        self._variables.scopes[-1] |= own
        self._run(parse(path.read_text(encoding="utf-8-sig", errors="replace")))
        for name, value in outer.items():
            self._variables.set(name, value)

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        self._variables.scopes.append(dict(self._variables.scopes[-1]))
        try:
            yield
        finally:
            self._variables.scopes.pop()

    def _run(self, commands: list[Command]) -> _Jump:
        if self._depth >= _DEEPEST:
            return None
        self._depth += 1
        try:
            for command in commands:
                self._count += 1
                if self._count > _MOST_COMMANDS:
                    raise NotChecked(
                        f"The CMake files run past the limit of {_MOST_COMMANDS} commands. Give the operator's own "
                        "folder to --project, or choose less of the project with -D."
                    )
                # CMake would stop at such a mistake, so it comes of a value that only the toolkit sets.
                with contextlib.suppress(ValueError, IndexError, SyntaxError, ZeroDivisionError, re.error):
                    if jump := self._step(command):
                        return jump
            return None
        finally:
            self._depth -= 1

    def _step(self, command: Command) -> _Jump:
        if command.name == "if":
            branches = (command, *command.branches)
            taken = next((branch for branch in branches if branch.name == "else" or self._holds(branch)), None)
            return self._run(taken.body) if taken else None
        if command.name == "while":
            return self._loop(command, (None for _ in range(_MOST_TURNS)))
        words = [argument.text for argument in self._variables.expand(command.arguments)]
        match [command.name, *words]:
            case ["break" | "continue" | "return" as jump, *_]:
                return jump
            case ["foreach", name, *rest]:
                outer = self._variables.get(name)
                jump = self._loop(command, (self._variables.set(name, value) for value in self._loop_values(rest)))
                self._variables.set(name, outer if outer is not None or self._policies >= [3, 21] else "")
                return jump
            case ["function" | "macro", name, *parameters]:
                self._functions[name.lower()] = Command(command.name, list(map(Argument, parameters)), command.body)
            case ["block", *_]:
                with self._scope():
                    return self._run(command.body)
            case ["add_subdirectory", name, *_]:
                self._add_subdirectory(Path(os.path.normpath(self._folder / name)))
            case ["include", name, *_]:
                self._include(name)
            case ["include_guard", *_]:
                self._guarded.add(Path(self._variables.get("CMAKE_CURRENT_LIST_FILE") or ""))
            # A project may carry a copy of the toolkit's commands, which do their work through its programs.
            case [name, *_] if name in self._functions and not _TOOLKIT.fullmatch(name):
                return self._call(self._functions[name], words)
            case [name, *_] if name.startswith(_DESCRIBING):
                self._describe(command, words)
            case [name, *_]:
                self._assign(name, words)
        return None

    def _holds(self, command: Command) -> bool:
        return self._conditions.hold(self._variables.expand(command.arguments))

    def _loop(self, command: Command, turns: Iterator[None]) -> _Jump:
        for _ in turns:
            if command.name == "while" and not self._holds(command):
                break
            if (jump := self._run(command.body)) in ("break", "return"):
                return "return" if jump == "return" else None
        return None

    def _loop_values(self, words: list[str]) -> list[str]:
        if words[:1] == ["RANGE"]:
            numbers = list(map(int, words[1:]))
            start, stop, step = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
            return list(map(str, range(start, stop + 1, step)[:_MOST_COMMANDS]))
        if words[:1] != ["IN"]:
            return words
        at = words.index("ITEMS") if "ITEMS" in words else len(words)
        return [value for name in words[2:at] for value in self._variables.elements(name)] + words[at + 1 :]

    def _call(self, function: Command, words: list[str]) -> _Jump:
        names = [parameter.text for parameter in function.arguments]
        bound = {f"ARGV{number}": word for number, word in enumerate(words)} | dict(zip(names, words, strict=False))
        bound |= {"ARGC": str(len(words)), "ARGV": ";".join(words), "ARGN": ";".join(words[len(names) :])}
        if function.name == "macro":
            return self._run(_substituted(function.body, bound))
        with self._scope():
            self._variables.scopes[-1] |= bound
            self._run(function.body)
        return None

    def _describe(self, command: Command, words: list[str]) -> None:
        if any("=${" in argument.text for argument in command.arguments):
            words = [word for word in words if not word.endswith("=")]  # its value is one that the toolkit sets
        if not command.name.endswith("_properties"):  # whose lists must stay whole
            words = generated(words, self._build_type)
        self._targets.describe(command.name, words, self._folder)

    def _assign(self, command: str, words: list[str]) -> None:
        variables = self._variables
        match [command, *words]:
            case ["set", name, *values] if "CACHE" in values[-4:-2]:
                is_forced = values[-1] == "FORCE" or values[-2] == "INTERNAL"
                self._set_cache(name, ";".join(values[: values.index("CACHE")]), is_forced, shadowed_from=[3, 21])
            case ["set" | "unset", name, *values, "PARENT_SCOPE"]:
                variables.set(name, ";".join(values) if values else None, in_parent=True)
            case ["unset", name, "CACHE"]:
                variables.cache.pop(name, None)
            case ["set" | "unset", name, *values]:
                variables.set(name, ";".join(values) if values else None)
            case ["option", name, _, *value] if name not in variables.scopes[-1] or self._policies < [3, 13]:
                self._set_cache(name, value[0] if value else "OFF", is_forced=False, shadowed_from=[3, 13])
            case ["cmake_minimum_required", "VERSION", text, *_]:
                self._policies = version(text.rpartition("...")[2])
            case ["project", name, *_]:
                variables.set("PROJECT_NAME", name)
                variables.set("PROJECT_SOURCE_DIR", str(self._folder))
                variables.cache[f"{name}_SOURCE_DIR"] = str(self._folder)
                variables.cache.setdefault("CMAKE_PROJECT_NAME", name)
            case ["cmake_parse_arguments", "PARSE_ARGV", start, *rest]:
                self._parse_arguments([*rest, *variables.elements("ARGV")[int(start) :]])
            case ["cmake_parse_arguments", *rest]:
                self._parse_arguments(rest)
            case _:
                compute(command, words, variables, self._folder)

    def _set_cache(self, name: str, value: str, is_forced: bool, shadowed_from: list[int]) -> None:
        """Before the version `shadowed_from`, declaring a cache entry removes the plain variable of its name."""
        variables = self._variables
        if (is_forced or name not in variables.cache or name in variables.untyped) and self._policies < shadowed_from:
            variables.set(name, None)
        variables.untyped.discard(name)
        if is_forced or name not in variables.cache:
            variables.cache[name] = value

    def _parse_arguments(self, words: list[str]) -> None:
        prefix, switches, single, several = words[0], items(words[1]), items(words[2]), items(words[3])
        found: dict[str, list[str]] = {name: [] for name in (*single, *several, "UNPARSED_ARGUMENTS")}
        current = "UNPARSED_ARGUMENTS"
        for word in (item for value in words[4:] for item in items(value)):
            if word in switches or word in found:
                current = "UNPARSED_ARGUMENTS" if word in switches else word
            elif current in single:
                found[current], current = [word], "UNPARSED_ARGUMENTS"
            else:
                found[current].append(word)
        for name in switches:
            self._variables.set(f"{prefix}_{name}", "TRUE" if name in words[4:] else "FALSE")
        for name, values in found.items():
            self._variables.set(f"{prefix}_{name}", ";".join(values) or None)


def _substituted(commands: list[Command], bound: Mapping[str, str]) -> list[Command]:
    """A macro's parameters are no variables: their text is put into its body."""

    def argument(own: Argument) -> Argument:
        if own.form == "bracket":
            return own
        return Argument(re.sub(r"\$\{(\w+)\}", lambda match: bound.get(match[1], match[0]), own.text), own.form)

    return [
        Command(c.name, list(map(argument, c.arguments)), _substituted(c.body, bound), _substituted(c.branches, bound))
        for c in commands
    ]
