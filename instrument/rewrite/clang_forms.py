"""Respells what g++ refuses or takes otherwise than Clang, which the device compiler is. Every line keeps its place."""

import re

from ..cpp.dialect import blanked, code_alone
from .specialisations import end_of_braces, in_classes, without_specialisations_in_classes

_REPEATED = re.compile(rb"\b(const|inline|volatile)\s+(?:[\w:]+\s+){0,3}?(\1)\b")
# Marks a function as being for the device, or for the host too. Right after a name, `[aicore]` is a subscript.
_SIDES = re.compile(rb"\[\s*(?:host\s*,\s*aicore|aicore\s*,\s*host)\s*\]|(?:(?<=__)|(?<![\w\])]))\[aicore\]")
# A variable that is read as another type, as in `*reinterpret_cast<int32_t*>(&index)` or `*(int32_t*)&index`.
_PUNNED = re.compile(rb"\* ?(?:reinterpret_cast<|\()(\w+) ?\* ?[>)] ?\(?(& ?\w+)(?= ?[);,])")
# A partial specialisation may deduce a pack of one integer type from values of another, as in
# `template <typename T, size_t... N> struct Next<Sequence<T, N...>>`.
_PACK_OF_ANOTHER_TYPE = re.compile(
    rb"\btemplate\s*<\s*(?:typename|class)\s+(\w+)\s*,[^<>;]*?\b((?:std::)?size_t|u?int\d+_t)\s*\.\.\.\s*(\w+)\s*>"
    rb"\s*(?:struct|class)\s+\w+\s*<[^;{]*<\s*\1\s*,\s*\3\s*\.\.\.\s*>"
)
_DEFAULTED = re.compile(rb"(?<![\w~:])(\w+)\s*\(\s*\)\s*=\s*default\b")
_BUILTIN_HALVES = re.compile(rb"\b__(?:bf16|fp16)\b")
_OUR_HALVES = {b"__bf16": b"bfloat16_t", b"__fp16": b"half"}


def with_our_half_types(data: bytes) -> bytes:
    """Returns a kernel's source without the compiler's own names for the two. Some releases of g++ have those too."""
    return _BUILTIN_HALVES.sub(lambda name: _OUR_HALVES[name[0]], data)


def without_clang_forms(data: bytes) -> bytes:
    """Returns the source as g++ takes it."""
    code = code_alone(data)
    for sides in _SIDES.finditer(code):
        data = data[: sides.start()] + blanked(sides[0]) + data[sides.end() :]
    for repeat in _REPEATED.finditer(code):
        data = data[: repeat.start(2)] + blanked(repeat[2]) + data[repeat.end(2) :]
    for pack in _PACK_OF_ANOTHER_TYPE.finditer(code):
        data = data[: pack.start(2)] + b"auto".ljust(len(pack[2])) + data[pack.end(2) :]
    if b"__aicore__" in code and b"define __aicore__" not in code:
        for pun in reversed([*_PUNNED.finditer(code)]):
            data = data[: pun.start(2)] + b"ascend_emu::zero_extended<%b>(%b)" % pun.groups() + data[pun.end(2) :]
    return without_specialisations_in_classes(_with_aggregates_kept(data))


def _with_aggregates_kept(data: bytes) -> bytes:
    """Drops a class's only constructor if that is `= default`. From C++20, it would keep braces from filling the class.

    A function takes its place, and with it any specifiers that stand before.
    """
    if not _DEFAULTED.search(data):
        return data
    code = code_alone(data)
    for constructor, start in reversed([*in_classes(_DEFAULTED, code)]):
        body = code[start : end_of_braces(code, start)]
        is_explicit = code[: constructor.start()].rstrip().endswith(b"explicit")
        if len(re.findall(rb"(?<![\w~])%b\s*\(" % constructor[1], body)) == 1 and not is_explicit:
            unused = b"void ascend_emu_no_%b()" % constructor[1] + b"\n" * constructor[0].count(b"\n")
            data = data[: constructor.start()] + unused + data[constructor.end() :]
    return data
