"""Finds the sources of opbase that an operator's host code needs. A device has them in one of the toolkit's libraries."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ....core.operator import Unit

# Its headers lie in two trees, and its sources in a third, with the same folders.
_HEADER = re.compile(r"(?P<root>.*/)?(?:include|pkg_inc)/(?P<folder>op_common/.+)/[^/]+")
_HEADER_TREES = ("include/op_common", "include", "pkg_inc/op_common", "pkg_inc")


def library_units(project: Path, headers: Iterable[str]) -> list[Unit]:
    """Returns the sources that go with those of these headers that are opbase's."""
    found = {(match["root"] or "", match["folder"]) for path in headers if (match := _HEADER.fullmatch(path))}
    return [
        Unit(os.path.relpath(source, project), include_dirs=tuple(root + tree for tree in _HEADER_TREES))
        for root, folder in sorted(found)
        for source in sorted((project / root / "src" / folder).glob("*.cpp"))
    ]
