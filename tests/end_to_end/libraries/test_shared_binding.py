"""Many operators behind one binding, with tests that use each other's operators and the vendor's."""

import pytest
from support.library import HOST, KERNEL, RIGHT, WRONG, library, operator_files

BINDING = """#include <torch/extension.h>
#include "pytorch_npu_helper.hpp"
at::Tensor scale(const at::Tensor& x, double factor) {
    at::Tensor y = at::empty_like(x), z = at::empty_like(x);
    if (factor == -1) {
        EXEC_NPU_CMD(aclnnNeg, x, y);
        return y;
    }
    EXEC_NPU_CMD(aclnnScale, x, factor, y);
    if (factor > 0) return y;
    EXEC_NPU_CMD(aclnnAbs, y, z);
    return z;
}
at::Tensor shift(const at::Tensor& x, double factor) {
    at::Tensor y = at::empty_like(x);
    EXEC_NPU_CMD(aclnnShift, x, factor, y);
    return y;
}
at::Tensor elsewhere(const at::Tensor& x);
TORCH_LIBRARY(demo, m) {
    m.def("scale(Tensor x, float factor) -> Tensor");
    m.def("shift(Tensor x, float factor) -> Tensor");
    m.def("elsewhere(Tensor x) -> Tensor");
}
TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) {
    m.impl("scale", &scale);
    m.impl("shift", &shift);
    m.impl("elsewhere", &elsewhere);
}
"""
OPENING = """import torch
import torch_npu
x = torch.arange(-8.0, 8.0)
def check(factor, expected):
    torch.testing.assert_close(torch.ops.demo.scale(x.npu(), factor).cpu(), expected)
"""


def project_with(folder, test, **more):
    files = operator_files() | operator_files("shift", WRONG) | {"binding/binding.cpp": BINDING}
    return library(folder, files | {"tests/device/test_scale.py": OPENING + test} | more)


def test_the_vendors_operators_are_computed_and_named_but_are_no_pass_alone(tmp_path):
    tests = """
def test_beside_the_kernel(): check(-3, torch_npu.npu_dtype_cast(3 * x.abs(), torch.float32))
def test_without_the_kernel(): check(-1, -x)
"""
    project = project_with(tmp_path, tests)
    report = project.report("verify", "scale", "--test", "beside")
    assert (report["status"], report["not_emulated"]) == ("pass", ["aclnnAbs", "torch_npu.npu_dtype_cast"])
    assert "not emulated" in report["summary"]
    report = project.report("verify", "scale", "--test", "without")
    assert (report["exit"], report["reason_kind"]) == (2, "no-test")
    assert "aclnnNeg" in report["reason"]


@pytest.mark.slow
def test_only_the_function_of_its_version_takes_a_later_attribute(tmp_path):
    project = project_with(tmp_path, "def test_first(): check(0, 2 * x.abs())\ndef test_later(): check(3, 3 * x)")
    project.edit(project.root / HOST, "AttrType(OPTIONAL)", "AttrType(OPTIONAL).Version(1)")
    calls = "if (factor) { EXEC_NPU_CMD(aclnnScaleV1, x, factor, y); } else { EXEC_NPU_CMD(aclnnScale, x, y); }"
    project.edit(project.root / "binding/binding.cpp", "EXEC_NPU_CMD(aclnnScale, x, factor, y);", calls)
    report = project.report("verify", "scale")
    assert (report["status"], report["tests"]) == ("pass", {"passed": 2}), report["reason"]


@pytest.mark.slow
def test_another_operator_that_a_test_needs_is_built_too(tmp_path):
    tests = """
def test_alone(): check(2, 2 * x)
def test_after_another():
    shifted = torch.ops.demo.shift(x.npu(), 1)
    torch.testing.assert_close(torch.ops.demo.scale(shifted, 3).cpu(), 3 * x + 3)
def test_that_catches_errors():
    try:
        check(2, 2 * torch.ops.demo.shift(x.npu(), 0).cpu())
    except Exception as error:
        assert "refused" in str(error)
"""
    project = project_with(tmp_path, tests)
    report = project.report("verify", "scale")
    assert (report["status"], report["tests"]) == ("pass", {"passed": 3}), report["reason"]
    assert any("shift" in note for note in report["notes"])
    project.edit(project.root / "math/shift/op_host/shift.cpp", "SetBlockDim(1)", "SetBlockDim(cores)")
    report = project.report("verify", "scale")
    assert report["exit"] == 2
    assert "shift, which does not build: math/shift/op_host/shift.cpp" in report["reason"]


@pytest.mark.slow
def test_neither_mocks_nor_absent_packages_of_other_suites_stop_the_operators_own(tmp_path):
    others = {
        "helpers/__init__.py": "",
        "tests/device/test_served.py": OPENING + "from helpers.serving import Server\nServer._pool\ndef test_it(): ...",
        "helpers/serving.py": "from serving_engine import Server",
        "tests/conftest.py": "from helpers.serving import Server",
        "tests/mocked/conftest.py": "import torch\ntorch.testing.assert_close = None",
        "tests/mocked/test_graph.py": OPENING + "def test_it():\n    import graph_compiler\n    check(2, 2 * x)",
    }
    project = project_with(tmp_path, "def test_it(): check(2, 2 * x)", **others)
    report = project.report("verify", "scale")
    assert report["status"] == "pass", report["reason"]
    assert any("serving_engine" in note for note in report["notes"])
    project.edit(project.root / "tests/device/test_scale.py", "def test_it():", "import graph_compiler\ndef test_it():")
    project.edit(project.root / "tests/device/test_scale.py", "check(2, 2 * x)", "check(graph_compiler.two(), 2 * x)")
    report = project.report("verify", "scale")
    assert (report["exit"], report["reason_kind"]) == (2, "environment")


@pytest.mark.slow
def test_a_reference_that_is_a_long_loop_does_not_hide_a_failed_comparison(tmp_path):
    test = """
def test_it():
    actual, expected = torch.ops.demo.scale(x.npu(), 3).cpu(), torch.zeros(16)
    for step in range(20_000):
        expected[step % 16] = 3 * x[step % 16]
    print(torch.allclose(actual + 0, expected))
"""
    project = project_with(tmp_path, test)
    project.edit(project.root / KERNEL, RIGHT, WRONG)
    assert project.report("verify", "scale")["status"] == "fail"
