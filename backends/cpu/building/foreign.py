"""Kernels for a unit or a chip that is not emulated. Their build fails, and this says why in their own terms."""

from ....core.errors import NotChecked
from ....instrument.program import Program

_CUBE = "the Cube unit, and the emulator has only the vector cores"
_ASCEND_950 = "Ascend 950, and the emulator is an Atlas A2"
_NAMES = {
    **dict.fromkeys(("Matmul", "MatmulImpl", "MatmulType", "REGIST_MATMUL_OBJ", "TCubeTiling", "Catlass"), _CUBE),
    **dict.fromkeys(("Mmad", "LoadData", "LoadDataWithTranspose", "Fixpipe", "Nd2NzParams", "Gemm", "Conv3D"), _CUBE),
    **dict.fromkeys(("MicroAPI", "RegTensor", "MaskReg", "__simd_vf__", "__VEC_SCOPE__", "asc_vf_call"), _ASCEND_950),
    **dict.fromkeys(("Simt", "__simt_vf__", "threadIdx", "fp8_e4m3fn_t", "fp8_e5m2_t", "hifloat8_t"), _ASCEND_950),
}
_POSITIONS = ("A1", "A2", "B1", "B2", "C1", "C2", "CO1", "CO2", "TSCM")


def refuse_foreign_kernels(program: Program) -> None:
    for file in program.kernel_files:
        for node in (node for node in file.root.walk() if not node.children):
            is_position = node.text in _POSITIONS and node.parent is not None and "Position::" in node.parent.text
            # Code for other chips may stand beside that for A2.
            if (unit := _CUBE if is_position else _NAMES.get(node.text)) and not node.enclosing(
                "preproc_if", "preproc_elif"
            ):
                raise NotChecked(f"{node.location}: {node.text} is for {unit}. `review` still reads this kernel.")
