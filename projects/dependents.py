"""Which operators of a project are built from a given file."""

import functools
import os
import re
from collections.abc import Collection
from pathlib import Path

from ..core.operator import Operator
from .folders import HEADER_SUFFIXES, SOURCE_SUFFIXES
from .project import Project

_INCLUDE = re.compile(rb'include\s*["<]([^">\n]+)[">]')
_CODE = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".inc", ".inl", ".tpp")


class Includes:
    """Follows includes under any condition of the preprocessor, into every folder that has such a header."""

    def __init__(self) -> None:
        self.named_in = functools.cache(_included_names)

    def files_of(self, operator: Operator) -> set[Path]:
        folders = {operator.project / folder for unit in operator.units for folder in unit.include_dirs}
        waiting, found = [operator.project / unit.path for unit in operator.units], set()
        while waiting:
            if (path := waiting.pop()) in found:
                continue
            found.add(path)
            headers = (folder / name for name in self.named_in(path) for folder in (path.parent, *folders))
            waiting += [Path(os.path.normpath(header)) for header in headers if os.path.isfile(header)]
        return found


def other_users(project: Project, operator: Operator, files: Collection[str]) -> list[Operator]:
    """Lists the operators, but for this one, that compile or include any of these files.

    Describing every operator of a large project takes minutes, so only those near a file that may lead to these are.
    """
    includes, wanted = Includes(), {project.root / name for name in files}
    includers: dict[str, list[Path]] = {}
    for path in project.tree.code_under(project.root, _CODE):
        for name in includes.named_in(path):
            includers.setdefault(os.path.basename(name), []).append(path)
    reached, waiting = set(wanted), list(wanted)
    while waiting:
        more = set(includers.get(waiting.pop().name, ())) - reached
        reached |= more
        waiting += more
    near = project.operators_in({folder for path in reached for folder in path.parents})
    # A source outside every operator's folder, such as a common registration, may be built into any of them.
    homes = [project.root / other.folder for other in near]
    if any(path.suffix in SOURCE_SUFFIXES and not any(map(path.is_relative_to, homes)) for path in reached):
        near = project.operators
    others = (other for other in near if (other.kernels, other.hosts) != (operator.kernels, operator.hosts))
    return [other for other in others if wanted & includes.files_of(other)]


def _included_names(path: Path) -> list[str]:
    try:
        return [os.fsdecode(name) for name in _INCLUDE.findall(path.read_bytes())]
    except OSError:
        return []
