"""A call that only another chip has is named as such, unless the kernel defines it itself."""

import pytest
from ascend_precision.backends.cpu.build.foreign import refuse_foreign_kernels
from ascend_precision.core.errors import NotChecked


@pytest.fixture
def refuse(program_of):
    return lambda code: refuse_foreign_kernels(program_of(code))


@pytest.mark.parametrize(("name", "chip"), [("Where", "Ascend 950"), ("ProposalConcat", "chips older")])
def test_the_call_and_its_chip_are_named(refuse, name, chip):
    with pytest.raises(NotChecked, match=f"{name} is for {chip}"):
        refuse(f"__aicore__ void run() {{ AscendC::{name}(y, a, b, 8); }}")


def test_a_kernels_own_function_is_not_mistaken_for_one(refuse):
    refuse("__aicore__ int Clamp(int x) { return x; }\n__aicore__ void run() { int Where = Clamp(1); tool.Fma(2); }")
