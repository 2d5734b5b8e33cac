"""The format of MultiKernelBench's source bundles: one Python file whose strings hold an operator's files."""

import ast
import re
from dataclasses import dataclass

from ..core.operator import Spans, VirtualFile
from ..core.text import decode

# The names of the strings.
KERNEL = "kernel_src"
TILING = "host_tiling_src"
HOST = "host_operator_src"
BINDING = "python_bind_src"
MODEL = "model_src"

# Bundles often come wrapped in a Markdown fence, so they are not read as Python.
_STRING = re.compile(
    rb"^(?P<name>\w+_src)[ \t]*=[ \t]*(?P<raw>[rR]?)(?P<quote>\"\"\"|''')(?P<text>(?:\\.|.)*?)(?P=quote)",
    re.MULTILINE | re.DOTALL,
)
# Other escapes are left, so that no line is added and `\n` in a C++ string stays what its author meant.
_ESCAPED_QUOTE_OR_BACKSLASH = re.compile(rb"\\([\\'\"])")
_LINE_DIRECTIVE = re.compile(rb"^#line (\d+) .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Bundle:
    """The `Container` of a bundle's units."""

    def file(self, data: bytes, name: str) -> VirtualFile:
        return files_in(data)[name]

    def header(self, data: bytes, name: str, included: str) -> VirtualFile | None:
        """Returns the tiling header, which the host code includes by a name that the bundle does not record."""
        if name == HOST and included.endswith("tiling.h") and "/" not in included:
            return files_in(data).get(TILING)
        return None

    def sides(self, data: bytes) -> tuple[Spans, Spans]:
        files = files_in(data)

        def spans(*names: str) -> Spans:
            return tuple((files[name].start, files[name].end) for name in names if name in files)

        return spans(TILING, HOST, BINDING), spans(KERNEL)


def files_in(data: bytes) -> dict[str, VirtualFile]:
    """Returns the virtual files of a bundle, by the names of their strings."""
    files = {}
    for name, string in _strings_in(data).items():
        code = string["text"]
        if not string["raw"]:
            code = _ESCAPED_QUOTE_OR_BACKSLASH.sub(rb"\1", code)
        start, end = string.span("text")
        files[name] = VirtualFile(start, end, _line_at(data, start), code)
    return files


def model_code(data: bytes) -> str | None:
    """Returns a bundle's Python code, after enough empty lines for a traceback to name the bundle's own lines."""
    string = _strings_in(data).get(MODEL)
    if string is None:
        return None
    literal = data[string.start("raw") : string.end()]
    first_line = _line_at(data, string.start("text"))
    return "\n" * (first_line - 1) + ast.literal_eval(decode(literal))


def _strings_in(data: bytes) -> dict[str, re.Match[bytes]]:
    return {string["name"].decode("ascii"): string for string in _STRING.finditer(data)}


def _line_at(data: bytes, offset: int) -> int:
    """Returns the user's line at this byte.

    Candidate edits add lines, and end with a directive that says where the user's own go on.
    """
    directives = list(_LINE_DIRECTIVE.finditer(data, 0, offset))
    if not directives:
        return 1 + data.count(b"\n", 0, offset)
    last = directives[-1]
    return int(last[1]) + data.count(b"\n", last.end(), offset)
