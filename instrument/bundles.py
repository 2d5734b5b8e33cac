"""The source bundles of MultiKernelBench: one Python file whose strings hold an operator's files."""

import re
from dataclasses import dataclass

KERNEL, TILING, HOST, BINDING, MODEL = (
    f"{name}_src" for name in ("kernel", "host_tiling", "host_operator", "python_bind", "model")
)
# Bundles often come wrapped in a Markdown fence, so they are not read as Python.
_STRING = re.compile(rb"^(\w+_src)[ \t]*=[ \t]*([rR]?)(\"\"\"|''')((?:\\.|.)*?)\3", re.M | re.S)
_LINE_DIRECTIVE = re.compile(rb"^#line (\d+) .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Part:
    start: int
    end: int
    line: int
    code: bytes  # with its escapes undone, and its lines where they are in the bundle


def parts_of(data: bytes) -> dict[str, Part]:
    found = {}
    for match in _STRING.finditer(data):
        code = match[4] if match[2] else re.sub(rb"\\([\\'\"])", rb"\1", match[4])
        found[match[1].decode()] = Part(*match.span(4), _line_at(data, match.start(4)), code)
    return found


def _line_at(data: bytes, offset: int) -> int:
    """Candidate edits add lines, and end with a directive that says where the user's go on."""
    last = [*_LINE_DIRECTIVE.finditer(data, 0, offset)][-1:]
    start, line = (last[0].end(), int(last[0][1])) if last else (0, 1)
    return line + data.count(b"\n", start, offset)
