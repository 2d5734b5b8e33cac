"""Finds a project and its operators, in any of the layouts."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..core.errors import NotChecked
from ..core.messages import Message, listed, say
from ..core.operator import Operator
from .folders import has_host_and_kernel
from .layouts import all_layouts
from .names import is_same_name
from .tree import Tree

# From these, the operator is further up.
_INNER_FOLDERS = {"op_host", "op_kernel", "kernel", "kernels", "scripts", "test", "tests", "build", "csrc", "src"}
# How many folders may lie between csrc/ and op_kernel/. Each level costs another search of every folder above.
_DEEPEST_OPERATOR = 4
# A collection has hundreds of operators, whose names would bury the message.
_MOST_LISTED = 30


def find_root(given: Path | None) -> Path:
    """Returns the nearest folder with a csrc/ of operators.

    Failing that, the root is the folder that was given, or the current one less any of its inner folders.
    """
    start = (given or Path.cwd()).resolve()
    if not start.is_dir():
        raise NotChecked(say("{folder} is not a folder. Give the project's root to --project.", folder=given))
    for folder in (start, *start.parents):
        if _has_operators_under_csrc(folder):
            return folder
    if given:
        return start
    return next(folder for folder in (start, *start.parents) if folder.name not in _INNER_FOLDERS)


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

    def __init__(self, root: Path, soc: str, variables: Mapping[str, str] | None = None) -> None:
        """Reads the project's CMake files, which are given `variables`."""
        self.root = root
        self.tree = Tree(root, soc, variables or {})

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
        named_folders = [folder for folder in self.tree.files if is_same_name(folder.name, name)]
        in_named_folders = self._operators_near(named_folders, paths)
        if len(in_named_folders) == 1:
            return in_named_folders[0]

        matches = [operator for operator in self.operators if operator.name == name]
        if not matches:
            matches = [operator for operator in self.operators if name in operator.aliases]
        if len(matches) == 1:
            return matches[0]
        raise NotChecked(self._explain_unknown(name, matches or in_named_folders))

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
        return [_called_by_path(operator) if counts[operator.name] > 1 else operator for operator in found]

    def operators_in(self, folders: Set[Path]) -> list[Operator]:
        """Returns the operators of these folders alone, in the project's order."""
        wanted = [folder for folder in self.tree.files if folder in folders]
        return [operator for folder in wanted for operator in self._operators_in_folder(folder)]

    def _operators_in_folder(self, folder: Path) -> list[Operator]:
        for layout in all_layouts():
            if found := layout.operators_in(self.tree, folder):
                return found
        return []

    def _operators_in_file(self, path: Path) -> list[Operator]:
        for layout in all_layouts():
            if layout.operators_in_file and (found := layout.operators_in_file(self.tree, path)):
                return found
        return []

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


def _called_by_path(operator: Operator) -> Operator:
    """Renames the operator after its folders, such as `nn.activation.gelu`."""
    parts = [part for part in operator.folder.split("/") if part != "."]
    if parts[-1:] != [operator.name]:
        parts.append(operator.name)
    return replace(operator, name=".".join(parts), aliases=(operator.name, *operator.aliases))
