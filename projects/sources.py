"""An operator's sources, found without a compiler."""

import os

from ..core.operator import Operator, Sources
from ..instrument.cpp.syntax import parse
from .layouts.tree import HEADER_SUFFIXES


def read_sources(operator: Operator, with_shared_headers: bool = False) -> Sources:
    """The operator's own units, the headers in its folder, and those that they name."""
    project = operator.project
    paths = [project / unit.path for unit in (*operator.hosts, *operator.kernels)]
    if operator.layout == "extension":
        headers = sorted(project.joinpath(operator.folder).glob("op_*/**/*.h*"))
        paths += [path for path in headers if path.suffix in HEADER_SUFFIXES]
    folders = list(dict.fromkeys(project / folder for unit in operator.units for folder in unit.include_dirs))
    sources: dict[str, bytes] = {}
    for path in paths:  # which grows meanwhile
        name = os.path.relpath(path, project)
        if name in sources or name.startswith("..") or not path.is_file():
            continue
        if with_shared_headers or operator.owns(name):
            sources[name] = path.read_bytes()
            for included in parse(name, sources[name]).includes:
                paths += [found for folder in (path.parent, *folders) if (found := folder / included).is_file()][:1]
    return dict(sorted(sources.items()))
