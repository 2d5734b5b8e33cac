"""Finds the operators of a project that are built from a given file."""

import functools
import os
import re
from collections.abc import Collection
from pathlib import Path

from ..core.operator import Operator
from .folders import HEADER_SUFFIXES, SOURCE_SUFFIXES
from .project import Project

_INCLUDE = re.compile(rb'include\s*["<]([^">\n]+)[">]')
_CODE_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".inc", ".inl", ".tpp")


class Includes:
    """Follows includes under any condition of the preprocessor, into every folder that has such a header.

    So it may name more files than a build reads, and never fewer. Each file is read once.
    """

    def __init__(self) -> None:
        self.named_in = functools.cache(_included_names)

    def files_of(self, operator: Operator) -> set[Path]:
        """Returns the operator's units, and every file that they may include."""
        include_dirs = {operator.project / folder for unit in operator.units for folder in unit.include_dirs}
        waiting = [operator.project / unit.path for unit in operator.units]
        found: set[Path] = set()
        while waiting:
            path = waiting.pop()
            if path in found:
                continue
            found.add(path)
            headers = (folder / name for name in self.named_in(path) for folder in (path.parent, *include_dirs))
            waiting += [Path(os.path.normpath(header)) for header in headers if os.path.isfile(header)]
        return found


def other_users(project: Project, operator: Operator, files: Collection[str]) -> list[Operator]:
    """Lists the operators, but for this one, that compile or include any of these files."""
    includes, wanted = Includes(), {project.root / name for name in files}
    candidates = _operators_near(project, _with_includers(project, includes, wanted))
    # Its name may differ where the project lists it, so the operator is known by its units.
    others = (other for other in candidates if (other.kernels, other.hosts) != (operator.kernels, operator.hosts))
    return [other for other in others if wanted & includes.files_of(other)]


def _with_includers(project: Project, includes: Includes, files: set[Path]) -> set[Path]:
    """Returns the files, and all that include a file of such a name, at any depth."""
    includers: dict[str, list[Path]] = {}
    for path in project.tree.code_under(project.root, _CODE_SUFFIXES):
        for name in includes.named_in(path):
            includers.setdefault(os.path.basename(name), []).append(path)
    found, waiting = set(files), list(files)
    while waiting:
        more = set(includers.get(waiting.pop().name, ())) - found
        found |= more
        waiting += more
    return found


def _operators_near(project: Project, files: set[Path]) -> list[Operator]:
    """Returns the operators that may be built from these files. Describing all of a large project takes minutes."""
    near = project.operators_in({folder for path in files for folder in path.parents})
    homes = [project.root / operator.folder for operator in near]
    for path in files:
        if path.suffix in SOURCE_SUFFIXES and not any(map(path.is_relative_to, homes)):
            # A source outside every operator's folder, such as a common registration, may be built into any of them.
            return project.operators
    return near


def _included_names(path: Path) -> list[str]:
    try:
        return [os.fsdecode(name) for name in _INCLUDE.findall(path.read_bytes())]
    except OSError:
        return []
