"""Where strides are blamed in a binding that serves several operators."""

from dataclasses import replace

import pytest
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.evidence import Evidence
from ascend_precision.core.operator import KernelEntry
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.phases.localization.strided_inputs import strided_inputs
from support.scripted_backend import HOST, KERNEL, ScriptedBackend, as_sources, case_of, operator_of


@pytest.mark.parametrize(
    ("called", "lines"), [(("Other", "Op"), [2]), (("OpV2",), [1]), (("Other", "Another"), [])], ids=str
)
def test_strides_are_blamed_on_the_call_of_this_operator(called, lines):
    binding = "".join(f"void run{name}(at::Tensor x) {{ EXEC_NPU_CMD(aclnn{name}, x); }}\n" for name in called)
    files = {KERNEL: "", HOST: binding}
    operator = replace(operator_of(files), definitions=("Op",), entry=KernelEntry.OP_DEF)
    program = Program(operator, as_sources(files))
    case = replace(case_of(), inputs=(TensorInfo((4, 8), "float32", contiguous=False),))
    findings = strided_inputs(ScriptedBackend(files, lambda run: True), program, Evidence(case, baseline=None))
    assert [finding.location.line for finding in findings] == lines
