"""Rewrites `kernel<<<blocks, l2, stream>>>` as C++ that g++ accepts, with every line kept in its place.

Launches also stand inside macros, which have no syntax tree, so this works on the text.
"""

import re

from ..cpp.syntax import blanked

_NOT_CODE = re.compile(rb"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"", re.DOTALL)
_GRID = re.compile(rb"<<<(?:(?!<<<)[^;])*?>>>")
# Matched against the text backwards.
_NAME = re.compile(rb"[\s\\]*(?:\w+|::|\s*##\s*)+")
_OPENING = b'ascend_emu::DirectLaunch("%b", [&](auto... ascend_emu_given) { '


def without_chevrons(data: bytes) -> bytes:
    code = _NOT_CODE.sub(lambda match: blanked(match[0]), data) if b"<<<" in data else b""
    for grid in reversed([*_GRID.finditer(code)]):
        name_end = _before_template_arguments(code, grid.start())
        if name := _NAME.match(code[:name_end][::-1]):
            start, label = name_end - name.end(), re.sub(rb"\W", b"", name[0][::-1].rpartition(b":")[2])
            call = _OPENING % label + data[start : grid.start()] + b"(ascend_emu_given...); }, "
            data = data[:start] + call + data[grid.start() + 3 : grid.end() - 3] + b")" + data[grid.end() :]
    return data


def _before_template_arguments(code: bytes, end: int) -> int:
    if not code[:end].rstrip(b" \t\r\n\\").endswith(b">"):
        return end
    depth = 0
    for at in reversed(range(end)):
        depth += (code[at] == ord(">")) - (code[at] == ord("<"))
        if depth == 0 and code[at] == ord("<"):
            return at
    return end
