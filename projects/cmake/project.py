"""Follows a project's CMake files: their blocks, functions, included files and subfolders."""

import contextlib
import os
import platform
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from ...core.chips import find_chip
from ...core.errors import NotChecked
from ...core.messages import Message, listed, say
from ...core.text import decode
from .conditions import ConditionEvaluator, version
from .generator_expressions import evaluate_expressions
from .syntax import Argument, Command, parse
from .targets import Flags, Targets
from .values import compute, parse_arguments
from .variables import Variables

# A loop or a recursion may wait for the result of a command that is not followed, and so never end.
_MOST_TURNS = 1000
_DEEPEST = 100
_MOST_COMMANDS = 500_000
_MOST_NAMED = 5
# The project's own values of these are dropped. They must suit our build: its C++ library, and its coroutines.
_OWN_MACROS = ("_GLIBCXX_", "_FORTIFY_SOURCE")
_PLATFORM = {"CMAKE_SYSTEM_NAME": "Linux", "UNIX": "1", "LINUX": "1", "CMAKE_VERSION": "3.25.0"}
# The commands that begin so describe targets.
_DESCRIBING = ("add_", "target_", "ascendc_", "include_", "remove_", "set_", "npu_op_", "pybind11_")
# The toolkit's commands whose meaning is known here.
_TOOLKIT = re.compile(
    r"ascendc_(?:compile_\w+|include_directories|(?:fatbin_)?library)|npu_op_\w+|add_ops_compile_options"
)

# The releases of CMake that changed a rule. A project gets the new rule by requiring one of them, or a later one.
_ASSUMED_VERSION = version("3.16")  # where it requires none
_OPTION_KEEPS_VARIABLE_FROM = version("3.13")  # policy CMP0077
_CACHE_KEEPS_VARIABLE_FROM = version("3.21")  # CMP0126
_FOREACH_UNSETS_VARIABLE_FROM = version("3.21")  # CMP0124

# How a list of commands was left before its end.
_Jump = Literal["break", "continue", "return"] | None


def chip_variables(soc: str) -> dict[str, str]:
    """Returns the variables by which a build is told its chip."""
    return {"SOC_VERSION": soc, "CMAKE_ASC_ARCHITECTURES": find_chip(soc).architecture.npu_arch}


class CMakeProject:
    """The targets of a project, found by interpreting its CMake files."""

    def __init__(self, project: Path, soc: str, given: Mapping[str, str] | None = None) -> None:
        """Runs the project's files. `given` are variables as from -D."""
        self._variables = Variables({**chip_variables(soc), **(given or {})})
        self._targets = Targets(soc)
        self.targets = self._targets.by_name
        self._functions: dict[str, Command] = {}
        self._conditions = ConditionEvaluator(self._variables, self._functions, self.targets)
        self._guarded: set[Path] = set()  # the files that have run include_guard
        self._depth = 0
        self._commands_run = 0
        self.root = project
        self._skipped: dict[str, None] = {}  # an ordered set
        self._folder = project  # the current source folder
        self._required_version = _ASSUMED_VERSION

        top_scope = self._variables.scopes[0]
        top_scope |= _PLATFORM | {"CMAKE_SYSTEM_PROCESSOR": platform.machine()}
        for name in ("PROJECT_SOURCE_DIR", "CMAKE_SOURCE_DIR"):
            top_scope[name] = str(project)
        for name in ("CMAKE_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR", "PROJECT_BINARY_DIR"):
            top_scope[name] = str(project / "build")
        self._run_folder(project)
        # A torch extension's operators are wanted even where the top file leaves them out, or is missing.
        top_scope.setdefault("PROJECT_OP_SRC_BASE", str(project / "csrc"))
        self._add_subdirectory(project / "csrc")

    @property
    def notes(self) -> tuple[Message, ...]:
        """Says which files were asked for and not found, if any were."""
        if not self._skipped:
            return ()
        note = say(
            "The CMake files ask for {files}, which the project does not have. Any flags from there are missing.",
            files=listed(list(self._skipped)[:_MOST_NAMED]),
        )
        return (note,)

    def flags_for(self, source: Path) -> Flags:
        """Returns the flags with which the project's build compiles this file."""
        flags = self._targets.flags_for(source)
        flags.defines = list(dict.fromkeys(define for define in flags.defines if not define.startswith(_OWN_MACROS)))
        return flags

    def _run_folder(self, folder: Path) -> None:
        self._variables.set("CMAKE_CURRENT_SOURCE_DIR", str(folder))
        self._run_file(folder / "CMakeLists.txt")
        names = ("CMAKE_CXX_FLAGS", f"CMAKE_CXX_FLAGS_{self._build_type.upper()}", "CMAKE_ASC_FLAGS")
        words = " ".join(self._variables.get(name) or "" for name in names).split()
        self._targets.folders[folder].compiler_flags = evaluate_expressions(words, self._build_type)

    @property
    def _build_type(self) -> str:
        return self._variables.get("CMAKE_BUILD_TYPE") or ""

    def _add_subdirectory(self, folder: Path) -> None:
        if folder in self._targets.folders or not os.path.isfile(folder / "CMakeLists.txt"):
            return
        self._targets.enter(folder, self._folder)
        outer_folder, outer_version = self._folder, self._required_version
        self._folder = folder
        with self._scope():
            self._run_folder(folder)
        self._folder, self._required_version = outer_folder, outer_version

    def _include(self, name: str, is_optional: bool) -> None:
        modules = [Path(folder, f"{name}.cmake") for folder in self._variables.elements("CMAKE_MODULE_PATH")]
        paths = (Path(os.path.normpath(self._folder / path)) for path in (*modules, name))
        if path := next(filter(os.path.isfile, paths), None):
            self._run_file(path)
        elif not is_optional and ("/" in name or name.endswith(".cmake")):  # any other is a module of CMake's
            self._skip(self._folder / name)

    def _skip(self, path: Path) -> None:
        """Notes a file of the project's that is not there. The toolkit's own, and generated ones, are not missed."""
        path = Path(os.path.normpath(path))
        if self.root in path.parents and self.root / "build" not in path.parents:
            self._skipped[os.path.relpath(path, self.root)] = None

    def _run_file(self, path: Path) -> None:
        if path in self._guarded or not os.path.isfile(path):
            return
        own = {"CMAKE_CURRENT_LIST_DIR": str(path.parent), "CMAKE_CURRENT_LIST_FILE": str(path)}
        outer = {name: self._variables.get(name) for name in own}
        self._variables.scopes[-1] |= own
        self._run(parse(decode(path.read_bytes())))
        for name, value in outer.items():
            self._variables.set(name, value)

    @contextlib.contextmanager
    def _scope(self) -> Iterator[None]:
        """Opens a scope of variables, which starts as a copy of the current one."""
        self._variables.scopes.append(dict(self._variables.scopes[-1]))
        try:
            yield
        finally:
            self._variables.scopes.pop()

    def _run(self, commands: list[Command]) -> _Jump:
        """Runs the commands of a file or a block, up to a `break`, `continue` or `return`."""
        if self._depth >= _DEEPEST:
            return None
        self._depth += 1
        try:
            for command in commands:
                self._commands_run += 1
                if self._commands_run > _MOST_COMMANDS:
                    raise NotChecked(
                        say(
                            "The CMake files run past the limit of {limit} commands. Give the operator's own "
                            "folder to --project, or choose less of the project with -D.",
                            limit=_MOST_COMMANDS,
                        )
                    )
                # CMake would stop at such a mistake, so it comes of a value that only the toolkit sets.
                with contextlib.suppress(ValueError, IndexError, SyntaxError, ZeroDivisionError, re.error):
                    if jump := self._step(command):
                        return jump
            return None
        finally:
            self._depth -= 1

    def _step(self, command: Command) -> _Jump:
        """Runs one command, with its body if it has one."""
        if command.name == "if":
            branches = (command, *command.branches)
            taken = next((branch for branch in branches if branch.name == "else" or self._holds(branch)), None)
            return self._run(taken.body) if taken else None
        if command.name == "while":
            return self._while(command)
        words = [argument.text for argument in self._variables.expand(command.arguments)]
        match [command.name, *words]:
            case ["break" | "continue" | "return" as jump, *_]:
                return jump
            case ["foreach", name, *rest]:
                return self._foreach(command, name, self._loop_values(rest))
            case ["function" | "macro", name, *parameters]:
                self._functions[name.lower()] = Command(command.name, list(map(Argument, parameters)), command.body)
            case ["block", *_]:
                with self._scope():
                    return self._run(command.body)
            case ["add_subdirectory", name, *_]:
                if not os.path.isfile(self._folder / name / "CMakeLists.txt"):
                    self._skip(self._folder / name / "CMakeLists.txt")
                self._add_subdirectory(Path(os.path.normpath(self._folder / name)))
            case ["include", name, *options]:
                self._include(name, is_optional="OPTIONAL" in options)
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
        return self._conditions.holds(self._variables.expand(command.arguments))

    def _while(self, command: Command) -> _Jump:
        for _ in range(_MOST_TURNS):
            if not self._holds(command):
                break
            jump = self._run(command.body)
            if jump == "return":
                return jump
            if jump == "break":
                break
        return None

    def _foreach(self, command: Command, name: str, values: list[str]) -> _Jump:
        outer_value = self._variables.get(name)
        jump = None
        for value in values:
            self._variables.set(name, value)
            jump = self._run(command.body)
            if jump in ("break", "return"):
                break
        if outer_value is None and self._required_version < _FOREACH_UNSETS_VARIABLE_FROM:
            outer_value = ""
        self._variables.set(name, outer_value)
        return jump if jump == "return" else None

    def _loop_values(self, words: list[str]) -> list[str]:
        """Returns the values of a `foreach`, given its words after the variable."""
        match words:
            case ["RANGE", *numbers]:
                return [str(number) for number in _range(list(map(int, numbers)))[:_MOST_COMMANDS]]
            case ["IN", *_]:
                items_at = words.index("ITEMS") if "ITEMS" in words else len(words)
                list_names = words[2:items_at]  # after `IN LISTS`
                from_lists = [value for name in list_names for value in self._variables.elements(name)]
                return from_lists + words[items_at + 1 :]
        return words

    def _call(self, function: Command, words: list[str]) -> _Jump:
        """Runs a function or a macro of the project's."""
        names = [parameter.text for parameter in function.arguments]
        bound = {f"ARGV{number}": word for number, word in enumerate(words)}
        bound |= dict(zip(names, words, strict=False))
        bound |= {"ARGC": str(len(words)), "ARGV": ";".join(words), "ARGN": ";".join(words[len(names) :])}
        if function.name == "macro":
            return self._run(_substituted(function.body, bound))
        with self._scope():
            self._variables.scopes[-1] |= bound
            self._run(function.body)
        return None

    def _describe(self, command: Command, words: list[str]) -> None:
        """Runs a command that describes a target."""
        if any("=${" in argument.text for argument in command.arguments):
            words = [word for word in words if not word.endswith("=")]  # its value is one that the toolkit sets
        if not command.name.endswith("_properties"):  # whose lists must stay whole
            words = evaluate_expressions(words, self._build_type)
        self._targets.describe(command.name, words, self._folder)

    def _assign(self, command: str, words: list[str]) -> None:
        """Runs a command that sets variables, and passes over any other."""
        variables = self._variables
        match [command, *words]:
            case ["set", name, *values] if "CACHE" in values[-4:-2]:
                is_forced = values[-1] == "FORCE" or values[-2] == "INTERNAL"
                value = ";".join(values[: values.index("CACHE")])
                self._set_cache(name, value, is_forced, keeps_variable_from=_CACHE_KEEPS_VARIABLE_FROM)
            case ["set" | "unset", name, *values, "PARENT_SCOPE"]:
                variables.set(name, ";".join(values) if values else None, in_parent=True)
            case ["unset", name, "CACHE"]:
                variables.cache.pop(name, None)
            case ["set" | "unset", name, *values]:
                variables.set(name, ";".join(values) if values else None)
            case ["option", name, _, *default]:
                if name not in variables.scopes[-1] or self._required_version < _OPTION_KEEPS_VARIABLE_FROM:
                    value = default[0] if default else "OFF"
                    self._set_cache(name, value, is_forced=False, keeps_variable_from=_OPTION_KEEPS_VARIABLE_FROM)
            case ["cmake_minimum_required", "VERSION", text, *_]:
                self._required_version = version(text.rpartition("...")[2])
            case ["project", name, *_]:
                variables.set("PROJECT_NAME", name)
                variables.set("PROJECT_SOURCE_DIR", str(self._folder))
                variables.cache[f"{name}_SOURCE_DIR"] = str(self._folder)
                variables.cache.setdefault("CMAKE_PROJECT_NAME", name)
            case ["cmake_parse_arguments", "PARSE_ARGV", start, *rest]:
                parse_arguments([*rest, *variables.elements("ARGV")[int(start) :]], variables)
            case ["cmake_parse_arguments", *rest]:
                parse_arguments(rest, variables)
            case _:
                compute(command, words, variables, self._folder)

    def _set_cache(self, name: str, value: str, is_forced: bool, keeps_variable_from: list[int]) -> None:
        """Declares a cache entry. Before the given version, that may remove the plain variable of its name."""
        variables = self._variables
        takes_effect = is_forced or name not in variables.cache
        if (takes_effect or name in variables.untyped) and self._required_version < keeps_variable_from:
            variables.set(name, None)
        variables.untyped.discard(name)
        if takes_effect:
            variables.cache[name] = value


def _range(numbers: list[int]) -> range:
    """Returns the values of `RANGE stop` or `RANGE start stop [step]`, which include `stop`."""
    if len(numbers) == 1:
        return range(numbers[0] + 1)
    start, stop, *step = numbers
    return range(start, stop + 1, step[0] if step else 1)


def _substituted(commands: list[Command], bound: Mapping[str, str]) -> list[Command]:
    """Returns a macro's body with the text of its arguments put in. Its parameters are no variables."""

    def in_argument(argument: Argument) -> Argument:
        if argument.form == "bracket":
            return argument
        text = re.sub(r"\$\{(\w+)\}", lambda match: bound.get(match[1], match[0]), argument.text)
        return Argument(text, argument.form)

    return [
        Command(
            command.name,
            [in_argument(argument) for argument in command.arguments],
            body=_substituted(command.body, bound),
            branches=_substituted(command.branches, bound),
        )
        for command in commands
    ]
