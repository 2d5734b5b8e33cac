"""An operator's sources, found without a compiler."""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from ..core.operator import Operator, Sources
from ..instrument.cpp.syntax import parse
from .folders import HEADER_SUFFIXES


def read_sources(operator: Operator, with_shared_headers: bool = False) -> Sources:
    """Reads the operator's own units, the headers in its folder, and those that they include."""
    project = operator.project
    waiting = deque(project / unit.path for unit in (*operator.hosts, *operator.kernels))
    for pattern in operator.header_patterns:
        headers = sorted((project / operator.folder).glob(pattern))
        waiting.extend(path for path in headers if path.suffix in HEADER_SUFFIXES)
    include_dirs = list(dict.fromkeys(project / folder for unit in operator.units for folder in unit.include_dirs))

    sources: dict[str, bytes] = {}
    while waiting:
        path = waiting.popleft()
        name = os.path.relpath(path, project)
        if name in sources or name.startswith("..") or not path.is_file():
            continue
        if not with_shared_headers and not operator.owns(name):
            continue
        sources[name] = path.read_bytes()
        for included in parse(name, sources[name]).includes:
            if header := _find_header(included, (path.parent, *include_dirs)):
                waiting.append(header)
    return dict(sorted(sources.items()))


def _find_header(name: str, folders: Iterable[Path]) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)
