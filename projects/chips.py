"""Tells when an operator can only be for Ascend 950, so that it needs no --soc."""

import os
import re
from pathlib import Path

from ..core.chips import A2, A950
from ..core.operator import Operator, Unit
from ..instrument.cpp.dialect import code_alone
from .tree import QUOTED_INCLUDE, Tree

_NAMES_OF_950 = re.compile(
    rb"\b(?:__simd_vf__|__simt_vf__|__VEC_SCOPE__|asc_vf_call|RegTensor|threadIdx|fp8_e4m3fn_t|fp8_e5m2_t|hifloat8_t"
    rb"|set_intra_block|(?:MicroAPI|Simt|Mutex)\s*::)"
)
_ARCHES_OF_950 = (A950.npu_arch, "dav-c310")
_FOLDERS_OF_950 = frozenset({"a5", "arch35", "ascend950"})
_DIRECTIVE = re.compile(rb"[ \t]*#\s*(\w+)")
_INCLUDE_GUARD = re.compile(rb"^[ \t]*#\s*ifndef\s+(\w+)\s*#\s*define\s+\1\b", re.MULTILINE)


def needs_950(tree: Tree, operator: Operator) -> bool:
    """Tells whether its build, its place or its kernel's code leaves no other chip, as read for another."""
    build = tree.read(tree.root / operator.folder / "CMakeLists.txt")
    if operator.is_only_for_950 or (A950.npu_arch.encode() in build and A2.npu_arch.encode() not in build):
        return True
    for unit in operator.kernels:
        is_marked = not _FOLDERS_OF_950.isdisjoint(Path(unit.path).parts)
        if unit.device_arch.startswith(_ARCHES_OF_950) or is_marked or _always_names_950(tree, unit):
            return True
    return False


def _always_names_950(tree: Tree, unit: Unit) -> bool:
    """Looks through the kernel's file and the project's headers that it includes, outside any condition."""
    first = tree.root / unit.path
    waiting, seen = [first], {first}
    while waiting:
        path = waiting.pop()
        data = unit.code_in(tree.read(path)) if path == first else tree.read(path)
        lines = _unconditional_lines(data)
        if _NAMES_OF_950.search(data) and _NAMES_OF_950.search(code_alone(b"\n".join(lines))):
            return True
        folders = [path.parent, *(tree.root / folder for folder in unit.include_dirs)]
        for name in (os.fsdecode(found[1]) for line in lines if (found := QUOTED_INCLUDE.match(line))):
            header = next(
                (Path(os.path.normpath(folder / name)) for folder in folders if (folder / name).is_file()), first
            )
            if header not in seen:
                seen.add(header)
                waiting.append(header)
    return False


def _unconditional_lines(data: bytes) -> list[bytes]:
    depth, kept = 0, []
    for line in _INCLUDE_GUARD.sub(b"", data, count=1).splitlines():
        directive = found[1] if (found := _DIRECTIVE.match(line)) else b""
        depth += directive.startswith(b"if")
        if depth <= 0:
            kept.append(line)
        depth -= directive == b"endif"
    return kept
