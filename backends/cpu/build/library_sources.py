"""Finds host code that an operator needs from beyond its folder. On a device, that is in a library which all share."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ....core.operator import Operator, Unit
from ....projects.opbase import HEADER_FOLDERS

# Its headers lie in two trees, and its sources in a third, with the same folders.
_HEADER = re.compile(r"(?P<root>.*/)?(?:include|pkg_inc)/(?P<folder>op_common/.+)/[^/]+")


def library_units(project: Path, headers: Iterable[str]) -> list[Unit]:
    """Returns the sources that go with those of these headers that are opbase's."""
    found = {(match["root"] or "", match["folder"]) for path in headers if (match := _HEADER.fullmatch(path))}
    return [
        Unit(os.path.relpath(source, project), include_dirs=tuple(root + tree for tree in HEADER_FOLDERS))
        for root, folder in sorted(found)
        for source in sorted((project / root / "src" / folder).glob("*.cpp"))
    ]


def neighbouring_units(project: Path, operator: Operator, headers: Iterable[str]) -> list[Unit]:
    """Returns the sources beside those of these headers that hold another operator's tiling for Ascend 950.

    Operators of that chip derive their tiling classes from each other's.
    """
    foreign = [path for path in headers if "/op_host/" in path and "arch35" in path and not operator.owns(path)]
    sources = sorted({os.path.splitext(path)[0] + ".cpp" for path in foreign})
    return [replace(operator.hosts[0], path=path) for path in sources if (project / path).is_file()]
