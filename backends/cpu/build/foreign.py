"""Kernels for a unit or a chip that is not emulated. Their build fails, and this says why in their own terms."""

from collections.abc import Iterator

from ....core.errors import NotChecked
from ....core.text import decode
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node

_CUBE = "the Cube unit, and the emulator has only the vector cores"
_ASCEND_950 = "Ascend 950, and the emulator is an Atlas A2"
_NAMES = {
    **dict.fromkeys(("Matmul", "MatmulImpl", "MatmulType", "REGIST_MATMUL_OBJ", "TCubeTiling", "Catlass"), _CUBE),
    **dict.fromkeys(("Mmad", "LoadData", "LoadDataWithTranspose", "Fixpipe", "Nd2NzParams", "Gemm", "Conv3D"), _CUBE),
    **dict.fromkeys(("MicroAPI", "RegTensor", "MaskReg", "__simd_vf__", "__VEC_SCOPE__", "asc_vf_call"), _ASCEND_950),
    **dict.fromkeys(("Simt", "__simt_vf__", "threadIdx", "fp8_e4m3fn_t", "fp8_e5m2_t", "hifloat8_t"), _ASCEND_950),
}
_OLDER_CHIPS = "chips older than Atlas A2, and the emulator is an Atlas A2"
_CALLS_OF_950 = """
    AbsSub AllocMutexID Ands AntiQuantize AtomicAdd AtomicCas AtomicExch AtomicMax AtomicMin BitwiseAnd BitwiseNot
    BitwiseOr BitwiseXor Clamp DeInterleave Dequantize ExpSub Fma Hypot Interleave IsFinite IsInf IsNan LogicalAnd
    LogicalAnds LogicalNot LogicalOr LogicalOrs LogicalXor Mull MulsCast Ors PhiloxRandom Prelu Quantize ReleaseMutexID
    ResetLoopModePara Rint SetLoopModePara SinCos Truncate Where
"""
# A kernel may well have a function of its own by one of these names.
_CALLS = {
    **dict.fromkeys(_CALLS_OF_950.split(), _ASCEND_950),
    **dict.fromkeys(("MrgSort4", "ProposalConcat", "ProposalExtract", "RpSort16", "VectorPadding"), _OLDER_CHIPS),
}
_POSITIONS = ("A1", "A2", "B1", "B2", "C1", "C2", "CO1", "CO2", "TSCM")


def refuse_foreign_kernels(program: Program) -> None:
    for node, name, unit in _foreign_uses(program):
        # Code for other chips may stand beside that for A2.
        if not node.enclosing("preproc_if", "preproc_elif"):
            code = decode(node.file.data[node.file.line_start(node.start) : node.file.line_end(node.start)]).strip()
            raise NotChecked(f"{node.location}: {name} is for {unit}. `review` still reads this kernel.\n    {code}")


def _foreign_uses(program: Program) -> Iterator[tuple[Node, str, str]]:
    for file in program.kernel_files:
        for node in (node for node in file.root.walk() if not node.children):
            is_position = node.text in _POSITIONS and node.parent is not None and "Position::" in node.parent.text
            if unit := _CUBE if is_position else _NAMES.get(node.text):
                yield node, node.text, unit
    for call in program.kernel_calls:
        is_vendors = call.qualifier == "AscendC::" or not (call.qualifier or program.callees(call.name, call.node))
        if call.name in _CALLS and is_vendors and not call.receiver:
            yield call.node, call.name, _CALLS[call.name]
