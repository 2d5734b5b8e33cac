"""Every output of an operator is measured: by `analyze`, by `stress`, and in the proof of a patch."""

import pytest
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.options import Target
from ascend_precision.debugger.target.testing import open_tested
from ascend_precision.phases.repair.proof.proof import prove
from support.projects import Project

OP = "two_ways"
HOST = """
#include <torch/library.h>

#include "aclrtlaunch_two_ways.h"
#include "launch.h"

std::tuple<at::Tensor, at::Tensor> two_ways(const at::Tensor& first, const at::Tensor& second) {
    TORCH_CHECK(first.sizes() == second.sizes() && first.scalar_type() == at::kFloat);
    at::Tensor a = first.contiguous(), b = second.contiguous();
    at::Tensor product = at::empty_like(a), doubled = at::empty_like(a);
    int64_t count = a.numel(), blockDim = 1;
    EXEC_KERNEL_CMD(two_ways, blockDim, a, b, product, doubled, count);
    return {product, doubled};
}

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("two_ways(Tensor a, Tensor b) -> (Tensor, Tensor)"); }
TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("two_ways", TORCH_FN(two_ways)); }
"""
KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void two_ways(GM_ADDR a, GM_ADDR b, GM_ADDR product, GM_ADDR doubled, int64_t count) {
    GlobalTensor<float> aGm, bGm, productGm, doubledGm;
    aGm.SetGlobalBuffer((__gm__ float*)a);
    bGm.SetGlobalBuffer((__gm__ float*)b);
    productGm.SetGlobalBuffer((__gm__ float*)product);
    doubledGm.SetGlobalBuffer((__gm__ float*)doubled);
    for (int64_t i = 0; i < count; i++) {
        productGm.SetValue(i, aGm.GetValue(i) * bGm.GetValue(i));
        doubledGm.SetValue(i, 2 * aGm.GetValue(i));
    }
}
"""
TEST = """
import pytest, torch

def test_it():
    a, b = torch.rand(128) + 1, torch.rand(128) + 1
    for output, expected in zip(torch.ops.npu.two_ways(a.npu(), b.npu()), (a * b, 2 * a)):
        assert ((output.cpu() - expected) / expected).abs().max().item() < 1e-5
"""
WRONG_PRODUCT = KERNEL.replace(") * bGm", ") + bGm")


def _project(root, kernel, test=TEST):
    project = Project(root / "project")
    for path, text in ((project.host(OP), HOST), (project.kernel(OP), kernel), (project.test_file(OP), test)):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    return project


@pytest.mark.slow
def test_an_output_after_the_wrong_one_is_measured(tmp_path):
    outputs = _project(tmp_path, WRONG_PRODUCT).report("analyze", OP)["outputs"]
    assert [(figures["output"], figures["mismatches"] > 0) for figures in outputs] == [
        ("output 0", True),
        ("output 1", False),
    ]


@pytest.mark.slow
def test_stress_finds_a_fault_of_the_first_output(tmp_path):
    project = _project(tmp_path, KERNEL.replace("bGm.GetValue(i)", "bGm.GetValue(i % 128)"))
    report = project.report("stress", OP, "--check", "shapes", "--budget", "20")
    assert report["exit"] == 1
    reproducer = report["stress"]["failures"][0]["reproducer"]
    assert "returned[0]" in (project.root / reproducer).read_text()


def test_a_patch_must_not_break_another_output_nor_skip_a_test(tmp_path):
    too_large = "\ndef test_large(): torch.ops.npu.two_ways(torch.ones(9999).npu(), torch.ones(9999).npu())\n"
    project = _project(tmp_path, WRONG_PRODUCT, TEST + too_large)
    path = str(project.kernel(OP).relative_to(project.root))
    harmful = KERNEL.replace("2 * aGm.GetValue(i)", "2 * aGm.GetValue(i % 128)")
    with open_tested(Target(OP, project.root, max_elements=1000), Report(OP), Progress()) as (backend, verdict):
        right, wrong = (
            prove(backend, {**backend.sources, path: kernel.encode()}, verdict.case, verdict.results)
            for kernel in (KERNEL, harmful)
        )
    assert [check.name for check in right.checks if not check.passed] == ["full test"]
    assert right.verification == "existing-tests-only"
    assert (wrong.verification, wrong.objection.name) == ("partial", "other outputs")
