"""A call that only another chip has is named as such, unless the kernel defines it itself."""

from pathlib import Path

import pytest
from ascend_precision.backends.cpu.build.foreign import refuse_foreign_kernels
from ascend_precision.core.errors import NotChecked
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.projects.project import Project


def refuse(code):
    operator = Project(Path(__file__).parent / "lab", "Ascend910B").operator("lab")
    refuse_foreign_kernels(Program(operator, {"csrc/ops/lab/op_kernel/lab.cpp": code.encode()}))


@pytest.mark.parametrize(("name", "chip"), [("Where", "Ascend 950"), ("ProposalConcat", "chips older")])
def test_the_call_and_its_chip_are_named(name, chip):
    with pytest.raises(NotChecked, match=f"{name} is for {chip}"):
        refuse(f"__aicore__ void run() {{ AscendC::{name}(y, a, b, 8); }}")


def test_a_kernels_own_function_is_not_mistaken_for_one():
    refuse("__aicore__ int Clamp(int x) { return x; }\n__aicore__ void run() { int Where = Clamp(1); tool.Fma(2); }")
