"""Respells what Clang accepts and g++ refuses, with every line kept in its place. The device compiler is a Clang."""

import re

from ..cpp.dialect import blanked

_NOT_CODE = re.compile(rb"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"", re.DOTALL)
_REPEATED = re.compile(rb"\b(const|inline|volatile)\s+(?:[\w:]+\s+){0,3}?(\1)\b")


def without_clang_forms(data: bytes) -> bytes:
    """Returns the source as g++ takes it."""
    code = _NOT_CODE.sub(lambda match: blanked(match[0]), data)
    for repeat in _REPEATED.finditer(code):
        data = data[: repeat.start(2)] + blanked(repeat[2]) + data[repeat.end(2) :]
    return data
