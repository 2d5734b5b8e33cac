"""Finds a project and its operators, in any of the layouts."""

import difflib
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..core.errors import NotChecked
from ..core.operator import Operator
from .layouts import bundles, direct, extension, programs, registered
from .layouts.tree import Tree, loosely

# The first that finds an operator in a folder has that folder.
_LAYOUTS = (registered, extension, direct, programs, bundles)
_EXPECTED = (
    "a folder with op_host/ and op_kernel/, a binding or a program that launches a kernel, or a source bundle "
    "(docs/projects.md describes each)"
)
# From these, the operator is further up.
_INNER_FOLDERS = {"op_host", "op_kernel", "kernel", "kernels", "scripts", "test", "tests", "build", "csrc", "src"}
_MOST_LISTED = 30


def find_root(given: Path | None) -> Path:
    """The nearest folder with a csrc/ of operators. Failing that, the folder itself, less any of its inner folders."""
    start = (given or Path.cwd()).resolve()
    if not start.is_dir():
        raise NotChecked(f"{given} is not a folder. Give the project's root to --project.")
    for folder in (start, *start.parents):
        kernels = (found for depth in range(1, 5) for found in folder.glob(f"csrc/{'*/' * depth}op_kernel"))
        if any(extension.has_two_sides(found.parent) for found in kernels):
            return folder
    return start if given else next(folder for folder in (start, *start.parents) if folder.name not in _INNER_FOLDERS)


def listed(operators: list[Operator]) -> str:
    more = f" and {len(operators) - _MOST_LISTED} more" * (len(operators) > _MOST_LISTED)
    return ", ".join(operator.name for operator in operators[:_MOST_LISTED]) + more


class Project:
    def __init__(self, root: Path, soc: str, variables: Mapping[str, str] | None = None) -> None:
        """`variables` are given to its CMake files."""
        self.root = root
        self.tree = Tree(root, soc, variables or {})

    def operator(self, name: str) -> Operator:
        """By its name, another that it goes by, or the path of its folder or bundle."""
        paths = [(start / name).resolve() for start in (Path.cwd(), self.root)]
        paths = [path for path in paths if path.exists() and self.root in (path, *path.parents)]
        name = Path(name).name or name
        for operator in (found for path in paths if path.is_file() for found in bundles.in_file(self.tree, path)):
            return operator
        # An operator's folder usually bears its name, which saves reading the others.
        for folders in (
            [path if path.is_dir() else path.parent for path in paths],
            [folder for folder in self.tree.files if loosely(folder.name) == loosely(name)],
        ):
            nearby = [o for folder in dict.fromkeys(folders) if folder in self.tree.files for o in self._in(folder)]
            nearby = [operator for operator in nearby if self.root / operator.place in paths] or nearby
            if len(nearby) == 1:
                return nearby[0]
        matches = [operator for operator in self.operators if name in (operator.name, *operator.aliases)]
        exact = [operator for operator in matches if operator.name == name] or matches
        if len(exact) == 1:
            return exact[0]
        known = {alias: operator.name for operator in self.operators for alias in (*operator.aliases, operator.name)}
        near = [o.name for o in exact or nearby] or [known[match] for match in difflib.get_close_matches(name, known)]
        if near:
            raise NotChecked(f"No single operator is named {name!r}. Did you mean {' or '.join(dict.fromkeys(near))}?")
        raise NotChecked(f"No operator is named {name!r}. This project has: {listed(self.operators)}.")

    @cached_property
    def operators(self) -> list[Operator]:
        """Where several have one name, each is called by its path."""
        found = [operator for folder in self.tree.files for operator in self._in(folder)]
        if not found:
            raise NotChecked(f"No operator project at {self.root}: expected {_EXPECTED}. Give its root to --project.")
        counts = Counter(operator.name for operator in found)
        return [_called_by_path(operator) if counts[operator.name] > 1 else operator for operator in found]

    def operators_in(self, folders: Set[Path]) -> list[Operator]:
        return [operator for folder in self.tree.files if folder in folders for operator in self._in(folder)]

    def _in(self, folder: Path) -> list[Operator]:
        return next((found for layout in _LAYOUTS if (found := layout.operators_in(self.tree, folder))), [])


def _called_by_path(operator: Operator) -> Operator:
    parts = [part for part in operator.folder.split("/") if part != "."]
    name = ".".join(parts if parts[-1:] == [operator.name] else [*parts, operator.name])
    return replace(operator, name=name, aliases=(operator.name, *operator.aliases))
