"""Rewrites `kernel<<<blocks, l2, stream>>>` as C++ that g++ accepts, with every line kept in its place.

Launches also stand inside macros, which have no syntax tree, so this works on the text.
"""

import re

from ..cpp.dialect import code_alone

_GRID = re.compile(rb"<<<(?:(?!<<<)[^;])*?>>>")
# Matched against the text backwards.
_NAME = re.compile(rb"[\s\\]*(?:\w+|::|\s*##\s*)+")
_OPENING = b'ascend_emu::DirectLaunch("%b", [&](auto... ascend_emu_given) { '
_REWRITTEN = re.compile(rb"ascend_emu::DirectLaunch\([^;]*\(ascend_emu_given\.\.\.\); \}, [^;]*(?=;)")


def without_chevrons(data: bytes) -> bytes:
    """Returns the source with each launch as a call of the emulator's `DirectLaunch`."""
    if b"<<<" not in data:
        return data
    code = code_alone(data)
    for grid in reversed([*_GRID.finditer(code)]):
        # A macro may make the name.
        name_end = _before_brackets(code, _before_brackets(code, grid.start(), b"<>"), b"()")
        if name := _NAME.match(code[:name_end][::-1]):
            start = name_end - name.end()
            label = re.sub(rb"\W", b"", code[start:name_end].rpartition(b":")[2])
            call = _OPENING % label + data[start : grid.start()] + b"(ascend_emu_given...); }, "
            data = data[:start] + call + data[grid.start() + 3 : grid.end() - 3] + b")" + data[grid.end() :]
    return data


def without_launches(rewritten: bytes) -> bytes:
    """Drops the launches from what `without_chevrons` gave. A build for the device alone never reads them."""
    return _REWRITTEN.sub(lambda launch: re.sub(rb"[^\n\\]", b" ", launch[0]), rewritten)


def _before_brackets(code: bytes, end: int, pair: bytes) -> int:
    """Returns where the brackets that end at this offset begin, or the offset itself if there are none."""
    if not code[:end].rstrip(b" \t\r\n\\").endswith(pair[1:]):
        return end
    depth = 0
    for at in reversed(range(end)):
        if code[at] == pair[1]:
            depth += 1
        elif code[at] == pair[0]:
            depth -= 1
            if depth == 0:
                return at
    return end
