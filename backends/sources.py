"""An operator's sources, found without a compiler."""

import os

from ..core.operator import Operator, Sources
from ..instrument.syntax import parse

_CODE_SUFFIXES = (".cpp", ".cc", ".cxx", ".h", ".hpp")


def read_sources(operator: Operator, with_shared_headers: bool = False) -> Sources:
    """The operator's own units, the headers in its folder, and those that they name."""
    project = operator.project
    paths = [project / unit.path for unit in (*operator.hosts, *operator.kernels)]
    paths += [p for p in sorted(project.joinpath(operator.folder).glob("op_*/**/*.h*")) if p.suffix in _CODE_SUFFIXES]
    folders = list(dict.fromkeys(project / folder for unit in operator.units for folder in unit.include_dirs))
    sources: dict[str, bytes] = {}
    for path in paths:  # which grows meanwhile
        name = os.path.relpath(path, project)
        if name in sources or name.startswith("..") or not path.is_file():
            continue
        sources[name] = path.read_bytes()
        for included in parse(name, sources[name]).includes if with_shared_headers else ():
            paths += [found for folder in (path.parent, *folders) if (found := folder / included).is_file()][:1]
    return dict(sorted(sources.items()))
