"""The repairs that follow from a misread matrix, a refused transposition, and a cube core that waits."""

import pytest
from ascend_precision.core.finding import Finding
from ascend_precision.core.kinds.cube import FRACTAL_LAYOUT, MATMUL_CONTRACT, MISREAD_MATRIX
from ascend_precision.core.kinds.ordering import CORE_HANG
from ascend_precision.core.messages import say
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.strategies import declare_transposition, fit_fractals, register_first
from support.scripted_backend import KERNEL, failing, hazard_of
from support.small_kernel import files, line_of, situation_of

PRODUCT = "MmadParams product;\nproduct.m = n;\nMmad(b, a, a, product);"
STORE = "FixpipeParamsV220 store;\nstore.mSize = n;\nstore.srcStride = n;\nFixpipe(yGm, b, store);"
LEAVING, REGISTERING = "if (offset >= total) {\nreturn;\n}", "REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm);"


def patched(strategy, sources, *hazards, blamed=None, kind=None):
    findings = [Finding(kind, "error", line_of(sources, blamed), say("It is wrong."))] if blamed else []
    situation = situation_of(sources, failing(*hazards), findings=findings)
    return [apply(situation.program.sources, one.edits)[KERNEL].decode() for one in strategy.propose(situation)]


@pytest.mark.parametrize(
    ("call", "field", "facts", "written"),
    [
        ("Mmad(", "product.m", {"space": "L0A", "m": 1}, ["product.m = n == 1 ? 16 : n;"]),
        ("Mmad(", "product.m", {"space": "L0A", "m": 20}, []),
        ("Fixpipe(", "store.srcStride", {"space": "L0C", "m": 20}, ["store.srcStride = (n + 16 - 1) / 16 * 16;"]),
    ],
)
def test_a_size_is_made_a_whole_fractal(call, field, facts, written):
    sources = files(steps=PRODUCT, store=STORE)
    hazard = hazard_of(MISREAD_MATRIX, line_of(sources, call), changed_elements=1, **facts)
    kernels = patched(fit_fractals, sources, hazard, blamed=field, kind=FRACTAL_LAYOUT)
    assert [line for kernel in kernels for line in kernel.splitlines() if field in line] == written


@pytest.mark.parametrize(("given", "count"), [("yGm, true", 1), ("yGm", 0)])
@pytest.mark.parametrize("declared", ["half", "half, false"])
def test_the_type_of_the_transposed_operand_gets_istrans(declared, given, count):
    types = f"using Left = MatmulType<GM, ND, float>;\nusing Right = MatmulType<GM, ND, {declared}>;"
    sources = files(top=types, locals="Matmul<Left, Right, Left> mm;", steps=f"mm.SetTensorB({given});")
    kernels = patched(declare_transposition, sources, blamed="SetTensorB", kind=MATMUL_CONTRACT)
    assert kernels == [sources[KERNEL].replace(f"{declared}>;", "half, true>;")] * count


def test_a_core_registers_before_it_leaves():
    early, late = files(steps=f"{LEAVING}\n{REGISTERING}"), files(steps=f"{REGISTERING}\n{LEAVING}")
    hang = hazard_of(CORE_HANG, fatal=True)
    assert patched(register_first, early, hang) == [late[KERNEL]]
    assert patched(register_first, late, hang) == patched(register_first, early) == []
