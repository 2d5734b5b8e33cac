"""Finds a project and its operators, in any of the layouts."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..core.errors import NotChecked
from ..core.messages import Message, listed, say
from ..core.operator import ExtraHeaders, Operator
from .folders import has_host_and_kernel, sources_in, top_of_build
from .layouts import all_layouts
from .names import is_same_name
from .tree import Tree

# From these, the operator is further up.
_INNER_FOLDERS = {"op_host", "op_kernel", "kernel", "kernels", "scripts", "test", "tests", "build", "csrc", "src"}
_PROGRAM = re.compile(rb" main\(|gtest/gtest\.h")
# How many folders may lie between csrc/ and op_kernel/. Each level costs another search of every folder above.
_DEEPEST_OPERATOR = 4
# A collection has hundreds of operators, whose names would bury the message.
_MOST_LISTED = 30


def find_root(given: Path | None) -> Path:
    """Returns the nearest folder with a csrc/ of operators.

    Failing that, the root is the folder that was given, or the current one less any of its inner folders. From a
    program that is a part of a larger CMake project, it is the top of that.
    """
    start = (given or Path.cwd()).resolve()
    if not start.is_dir():
        raise NotChecked(say("{folder} is not a folder. Give the project's root to --project.", folder=given))
    for folder in (start, *start.parents):
        if _has_operators_under_csrc(folder):
            return folder
    if given:
        return start
    nearest = next(folder for folder in (start, *start.parents) if folder.name not in _INNER_FOLDERS)
    return top_of_build(nearest) if _has_program(nearest) else nearest


def _has_program(folder: Path) -> bool:
    return any(_PROGRAM.search(path.read_bytes()) for path in sources_in(folder, recursive=False))


def _has_operators_under_csrc(folder: Path) -> bool:
    for depth in range(1, _DEEPEST_OPERATOR + 1):
        kernel_folders = folder.glob(f"csrc/{'*/' * depth}op_kernel")
        if any(has_host_and_kernel(found.parent) for found in kernel_folders):
            return True
    return False


def list_names(operators: list[Operator]) -> Message:
    """Lists the operators' names, or the first of them if they are many."""
    names = listed(operator.name for operator in operators[:_MOST_LISTED])
    if len(operators) <= _MOST_LISTED:
        return names
    return say("{names} and {count} more", names=names, count=len(operators) - _MOST_LISTED)


class Project:
    """The operators under one root. Each is described only when it is asked for."""

    def __init__(
        self, root: Path, soc: str, variables: Mapping[str, str] | None = None, extra: ExtraHeaders | None = None
    ) -> None:
        """Reads the project's CMake files, which are given `variables`."""
        self.root = root
        self._extra = extra or ExtraHeaders()
        self.tree = Tree(root, soc, variables or {}, self._extra.folders)

    def operator(self, wanted: str) -> Operator:
        """Finds an operator by its name, another that it goes by, or the path of its folder or its one file."""
        paths = [(start / wanted).resolve() for start in (Path.cwd(), self.root)]
        paths = [path for path in paths if path.exists() and path.is_relative_to(self.root)]
        name = Path(wanted).name or wanted
        for path in paths:
            if path.is_file() and (in_file := self._operators_in_file(path)):
                return in_file[0]

        # An operator's folder usually bears its name, which saves reading the others.
        at_paths = self._operators_near([path if path.is_dir() else path.parent for path in paths], paths)
        if len(at_paths) == 1:
            return at_paths[0]
        if len(own := _called(name, at_paths)) == 1:
            return own[0]
        named_folders = [folder for folder in self.tree.files if is_same_name(folder.name, name)]
        in_named_folders = self._operators_near(named_folders, paths)
        if len(in_named_folders) == 1 and not in_named_folders[0].gives_way:
            return in_named_folders[0]
        # The folder may hold its gradient too, or the operator may lie below it, as an answer does below its task.
        tops = [path for path in paths if path.is_dir() and path != self.root] or named_folders
        below = self._operators_near([folder for top in tops for folder in self.tree.folders_under(top)], [])
        if len(own := _called(name, below)) == 1:
            return own[0]

        matches = _called(name, self.operators)
        if len(matches) == 1:
            return matches[0]
        raise NotChecked(self._explain_unknown(name, matches or in_named_folders))

    def registered_operator(self, name: str) -> Operator | None:
        """Returns the operator with an OpDef or a binding of this name, if it is a registered one and the only such."""
        hosts = [path for path in self.tree.code_under(self.root) if "op_host" in path.parts]
        defining = self.tree.containing(hosts, f"OP_ADD({name})".encode(), f"OP_ADD({name},".encode())
        folders = {next(up for up in path.parents if up.name == "op_host").parent for path in defining}
        candidates = self.operators_in(folders) if folders or not name.islower() else self.operators
        matches = [one for one in candidates if one.has_op_def and name in (*one.definitions[:1], *one.torch_names)]
        matches = [one for one in matches if not one.gives_way]
        return matches[0] if matches and len({one.folder for one in matches}) == 1 else None

    @cached_property
    def operators(self) -> list[Operator]:
        """All the project's operators. Where several have one name, each is called by its path."""
        found = [operator for folder in self.tree.files for operator in self._operators_in_folder(folder)]
        if not found:
            raise NotChecked(
                say(
                    "No operator project at {root}: expected one of: {layouts} (docs/projects.md describes each). "
                    "Give its root to --project.",
                    root=self.root,
                    layouts=listed(dict.fromkeys(layout.known_by for layout in all_layouts()), "; "),
                )
            )
        counts = Counter(operator.name for operator in found)
        in_one_folder = Counter((operator.name, operator.folder) for operator in found)
        return [
            _called_by_path(operator, in_one_folder[operator.name, operator.folder] > 1)
            if counts[operator.name] > 1
            else operator
            for operator in found
        ]

    def operators_in(self, folders: Set[Path]) -> list[Operator]:
        """Returns the operators of these folders alone, in the project's order."""
        wanted = [folder for folder in self.tree.files if folder in folders]
        return [operator for folder in wanted for operator in self._operators_in_folder(folder)]

    def inner_root(self, operator: Operator) -> Path | None:
        """Returns the root of the project that the operator belongs to, if that is a subfolder of this one."""
        root = find_root(self.root / operator.folder)
        return root if self.root in root.parents and _has_operators_under_csrc(root) else None

    def _operators_in_folder(self, folder: Path) -> list[Operator]:
        for layout in all_layouts():
            if found := layout.operators_in(self.tree, folder):
                return [self._with_project_settings(operator) for operator in found]
        return []

    def _operators_in_file(self, path: Path) -> list[Operator]:
        for layout in all_layouts():
            if layout.operators_in_file and (found := layout.operators_in_file(self.tree, path)):
                return [self._with_project_settings(operator) for operator in found]
        return []

    def _with_project_settings(self, operator: Operator) -> Operator:
        return replace(
            operator, soc=self.tree.soc, extra_headers=self._extra, notes=operator.notes or self.tree.cmake.notes
        )

    def _operators_near(self, folders: Iterable[Path], paths: list[Path]) -> list[Operator]:
        """Returns the operators of these folders. If some are at exactly one of the paths, only those count."""
        known = [folder for folder in dict.fromkeys(folders) if folder in self.tree.files]
        found = [operator for folder in known for operator in self._operators_in_folder(folder)]
        return [operator for operator in found if self.root / operator.place in paths] or found

    def _explain_unknown(self, name: str, candidates: list[Operator]) -> Message:
        suggestions = [operator.name for operator in candidates]
        if not suggestions:
            known = {alias: found.name for found in self.operators for alias in (*found.aliases, found.name)}
            suggestions = [known[alias] for alias in difflib.get_close_matches(name, known)]
        if suggestions:
            return say(
                "No single operator is named {name}. Did you mean {suggestions}?",
                name=repr(name),
                suggestions=listed(dict.fromkeys(suggestions), " or "),
            )
        return say(
            "No operator is named {name}. This project has: {names}.", name=repr(name), names=list_names(self.operators)
        )


def _called(name: str, operators: list[Operator]) -> list[Operator]:
    """Returns those that have this name or, failing that, go by it. One that gives way counts only by itself."""
    matches = [operator for operator in operators if operator.name == name]
    matches = matches or [operator for operator in operators if name in operator.definitions[:1]]
    matches = matches or [operator for operator in operators if name in operator.aliases]
    return [operator for operator in matches if not operator.gives_way] or matches


def _called_by_path(operator: Operator, shares_its_folder: bool) -> Operator:
    """Renames the operator after its folders, such as `nn.activation.gelu`, or after the file that defines it."""
    place = os.path.splitext(operator.hosts[0].path)[0] if shares_its_folder and operator.hosts else operator.folder
    parts = [part for part in place.split("/") if part not in (".", "op_host")]
    if parts[-1:] != [operator.name]:
        parts.append(operator.name)
    return replace(operator, name=".".join(parts), aliases=(operator.name, *operator.aliases))
