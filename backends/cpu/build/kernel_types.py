"""Finds the kernels that may use cube cores, and turns the attributes of their type into statements.

Attributes also stand inside macros, which have no syntax tree, so this works on the text.
"""

import re
from collections.abc import Iterable

from ....instrument.cpp.dialect import code_alone
from .attributes import HEAD, with_bodies_opened

_CUBE_WORDS = re.compile(
    rb"\b(?:__cube__|__mix__\s*\(\s*1|KERNEL_TYPE_(?:AIC_ONLY|MIX_AIC_\w+)|Mmad\w*|Fixpipe|LoadData\w*|Matmul(?:Impl|Type)"
    rb"|REGIST_MATMUL_OBJ\w*|REGIST_CUBE_OBJ|load_cbuf_to_c[ab]|(?:TPosition|QuePosition)::(?:[AB][12]|CO1))\b"
)
_TYPED_ENTRY = re.compile(rb"\b(__cube__|__vector__|__mix__\s*\(\s*\d\s*,\s*\d\s*\))" + HEAD)
_KFC_WORKSPACE = re.compile(rb"\b__kfc_workspace__\b[^,()]*?(\w+)\s*[,)][^;{}#]*?(?:#\s*endif\s*)?\{")
_MIXES = {
    b"__cube__": b"CubeWithSync",
    b"__vector__": b"VectorWithSync",
    b"__mix__(0,1)": b"VectorWithSync",
    b"__mix__(1,0)": b"CubeWithSync",
    b"__mix__(1,1)": b"OneToOne",
    b"__mix__(1,2)": b"OneToTwo",
}


def work_of(device_arch: str) -> str:
    """Returns the cores that an architecture such as dav-c220-vec stands for. One such as dav-2201 leaves that open."""
    if not device_arch.startswith("dav-c"):
        return ""
    return {"vec": "vector", "cube": "cube"}.get(device_arch.rpartition("-")[2], "mixed")


def may_use_cube_cores(files: Iterable[bytes]) -> bool:
    """Tells whether these files declare a type with cube cores, or name anything that only those have."""
    return any(_CUBE_WORDS.search(data) and _CUBE_WORDS.search(code_alone(data)) for data in files)


def with_types_declared(data: bytes) -> bytes:
    """Opens the body of each kernel with what its attributes say. Every line keeps its place."""
    code = code_alone(data)
    statements = [
        (entry, b"ascend_emu::declare_mix(ascend_emu::CoreMix::%b);" % mix)
        for entry in _TYPED_ENTRY.finditer(code)
        if (mix := _MIXES.get(b"".join(entry[1].split())))
    ]
    statements += [
        (entry, b"ascend_emu::system_workspace() = (uint8_t*)%b;" % entry[1]) for entry in _KFC_WORKSPACE.finditer(code)
    ]
    return with_bodies_opened(data, code, statements)
