"""Respells what g++ refuses or takes otherwise than Clang, which the device compiler is. Every line keeps its place."""

import re

from ..cpp.dialect import blanked, code_alone

_REPEATED = re.compile(rb"\b(const|inline|volatile)\s+(?:[\w:]+\s+){0,3}?(\1)\b")
# Marks a function as being for the host and the device alike.
_FOR_BOTH_SIDES = re.compile(rb"\[\s*(?:host\s*,\s*aicore|aicore\s*,\s*host)\s*\]")
# A variable that is read as another type, as in `*reinterpret_cast<int32_t*>(&index)` or `*(int32_t*)&index`.
_PUNNED = re.compile(rb"\* ?(?:reinterpret_cast<|\()(\w+) ?\* ?[>)] ?\(?(& ?\w+)(?= ?[);,])")


def without_clang_forms(data: bytes) -> bytes:
    """Returns the source as g++ takes it."""
    code = code_alone(data)
    for sides in _FOR_BOTH_SIDES.finditer(code):
        data = data[: sides.start()] + blanked(sides[0]) + data[sides.end() :]
    for repeat in _REPEATED.finditer(code):
        data = data[: repeat.start(2)] + blanked(repeat[2]) + data[repeat.end(2) :]
    if b"__aicore__" in code and b"define __aicore__" not in code:
        for pun in reversed([*_PUNNED.finditer(code)]):
            data = data[: pun.start(2)] + b"ascend_emu::zero_extended<%b>(%b)" % pun.groups() + data[pun.end(2) :]
    return data
