"""Gives a kernel the compiler's intrinsics if it calls any, and respells what code written on them has that g++ lacks.

Their headers take a while to compile, and their short names would clash with those of other kernels. Macros hide calls
and casts from a syntax tree, so this works on the text.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from ....instrument.cpp.dialect import blanked, code_alone

_CALLED = re.compile(rb"(?<![\w.>:])(?:::)?([a-z][a-z0-9_]+)\s*(?:<[\w\s:,]*>\s*)?\(")
_DEFINED = re.compile(rb"\b(?:void|auto|float|half|u?int\d*(?:_t)?|define)\s+([a-z][a-z0-9_]+)\s*\(")
_UB_POINTER = rb"\s*(?:(?:const|volatile)\s+)*__ubuf__\s(?:[\w\s:,]|<[^;{}()]*?>)*\*\s*"
_UB_CAST = re.compile(rb"(?<![\w>])\(%b\)(?=\s*[\w(&])|\breinterpret_cast(?=\s*<%b>)" % (_UB_POINTER, _UB_POINTER))
# Without address spaces, this would say the same as the template that it specialises.
_BY_ADDRESS_SPACE = re.compile(
    rb"\btemplate\s*<\s*(?:typename|class)\s+(\w+)\s*>\s*struct\s+\w+\s*<\s*__(?:gm|ubuf)__\s+\1\s*>\s*\{[^{}]*\}\s*;"
)
# The device's own are for its side alone, so a declaration for the host may have another type.
_REDECLARED = re.compile(rb"^u?int\d+_t\s+get_(?:block|subblock)\w+\s*\(\s*\)\s*;", re.MULTILINE)


@cache
def _intrinsic_names() -> frozenset[bytes]:
    lines = Path(__file__).with_name("intrinsic_names.txt").read_bytes().splitlines()
    return frozenset(name for line in lines if not line.startswith(b"#") for name in line.split())


@lru_cache(maxsize=1024)
def _called_and_defined(data: bytes) -> tuple[frozenset[bytes], frozenset[bytes]]:
    code = code_alone(data)
    return _intrinsic_names().intersection(_CALLED.findall(code)), frozenset(_DEFINED.findall(code))


def intrinsics_for(files: Iterable[bytes]) -> str:
    """Returns what a kernel with these files must be compiled after, which is nothing if it calls no intrinsic.

    Each name is also declared for any arguments, so that one which the emulator lacks stops only a run that reaches it.
    """
    found = [_called_and_defined(data) for data in files]
    called = {name for names, _ in found for name in names}
    if called <= {name for _, names in found for name in names}:
        return ""
    return '#include "intrinsics/all.h"\n' + "".join(
        f"ASCEND_EMU_ONLY_DECLARED({name.decode()})\n" for name in sorted(called)
    )


@lru_cache(maxsize=1024)
def without_address_spaces(data: bytes) -> bytes:
    """Makes each cast to a `__ubuf__` pointer give one that can be followed. Every line keeps its place."""
    code = code_alone(data)
    for needless in (*_BY_ADDRESS_SPACE.finditer(code), *_REDECLARED.finditer(code)):
        data = data[: needless.start()] + blanked(needless[0]) + data[needless.end() :]
    # From the end, so that the offsets of the earlier casts stay true.
    for cast in reversed(list(_UB_CAST.finditer(code))):
        respelt = cast[0] + b"(ascend_emu::InUb)" if cast[0].startswith(b"(") else b"ascend_emu::ub_cast"
        data = data[: cast.start()] + respelt + data[cast.end() :]
    return data
