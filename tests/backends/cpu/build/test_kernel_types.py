"""Which kernels are built for cube cores too, and what their attributes declare."""

import pytest
from ascend_precision.backends.cpu.build.kernel_types import may_use_cube_cores, with_types_declared


@pytest.mark.parametrize(
    ("code", "is_for_cube"),
    [
        (b"Mmad(c, a, b, params);", True),
        (b"TQue<TPosition::A1, 1> queue;", True),
        (b"__global__ __mix__(1, 2) void k() {}", True),
        (b"__global__ __mix__(0, 1) void k() {}", False),
        (b"// no Mmad here\nint MatmulRows = 0;", False),
    ],
)
def test_only_code_counts(code, is_for_cube):
    assert may_use_cube_cores([code]) == is_for_cube


@pytest.mark.parametrize(
    ("attribute", "mix"), [(b"__cube__", b"Cube"), (b"__mix__(1, 1)", b"OneToOne"), (b"__mix__(1,2)", b"OneToTwo")]
)
def test_an_attribute_opens_the_body(attribute, mix):
    head = b"__global__ %b void k(GM_ADDR x)\n{" % attribute
    declared = with_types_declared(head + b"\n}")
    assert declared.startswith(head + b"ascend_emu::declare_mix(ascend_emu::CoreMix::" + mix)
    assert declared.count(b"\n") == 2


@pytest.mark.parametrize("code", [b"__cube__ void k(); void other() {}", b"#define KIND __cube__\nvoid other() {}"])
def test_an_attribute_does_not_reach_another_function(code):
    assert with_types_declared(code) == code
