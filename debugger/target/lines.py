"""Finds the line of the sources that an option names."""

import difflib
import os
import re

from ...core.errors import NotChecked
from ...core.finding import Location
from ...core.messages import listed, say
from ...core.operator import Sources

_MOST_NAMED = 4  # files


def line_named(text: str, sources: Sources) -> Location:
    """Reads FILE:LINE, where FILE is any end of a path that only one of the sources has."""
    match = re.fullmatch(r"(.+?):(\d+)(?::\d*)?", text.strip())
    if match is None:
        raise NotChecked(say("--at {text}: give FILE:LINE, such as op_kernel/add.cpp:42.", text=text))
    given = os.path.normpath(match[1].replace("\\", "/"))
    end = "/" + given.rpartition("../")[2].lstrip("/")
    files = [given] if given in sources else [path for path in sources if f"/{path}".endswith(end)]
    files = files or [path for path in sources if os.path.abspath(given).endswith(f"/{path}")]
    if not files:
        near = difflib.get_close_matches(given, sources, _MOST_NAMED, cutoff=0)
        raise NotChecked(say("The operator has no source {file}. It has {files}.", file=given, files=listed(near)))
    if len(files) > 1:
        raise NotChecked(say("{file} could be any of {files}. Give more of the path.", file=given, files=listed(files)))
    lines = sources[files[0]].count(b"\n") + 1
    if not 1 <= int(match[2]) <= lines:
        raise NotChecked(say("{file} has no line {line}.", file=files[0], line=match[2]))
    return Location(files[0], int(match[2]))
