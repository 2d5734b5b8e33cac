"""Calls that are too large to finish, made so by tight limits. One build serves every kind of kernel."""

import pytest
from support.projects import Project, sampled

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;

enum Kind { Right, WrongFromTheStart, WrongInTheLastRow, RowsWrittenIn, TwoPasses, RowsInUb };

extern "C" __global__ __aicore__ void doubled(GM_ADDR x, GM_ADDR y, int64_t rows, int64_t width, int64_t kind,
                                              int64_t delay) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    if (kind == RowsWrittenIn) rows = 800 * kind + 100;  // no constant, or every kind would count as written in
    if (kind == RowsInUb) {
        TPipe pipe;
        TBuf<> all;
        pipe.InitBuffer(all, rows * 128);
        Duplicate(all.Get<float>(), 0.0f, rows * 32);
    }
    const int64_t first = rows * GetBlockIdx() / GetBlockNum(), end = rows * (GetBlockIdx() + 1) / GetBlockNum();
    for (int64_t i = first * width; i < end * width; ++i) {
        for (volatile int64_t spin = 0; spin < delay; ++spin) {}
        const bool is_wrong = kind == WrongFromTheStart || (kind == WrongInTheLastRow && i / width == rows - 1);
        yGm.SetValue(i, xGm.GetValue(i) * (is_wrong || kind == TwoPasses ? 1 : 2));
    }
    for (int64_t i = first * width; kind == TwoPasses && i < end * width; ++i) yGm.SetValue(i, yGm.GetValue(i) * 2);
}
"""
HOST = """#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_doubled.h"

at::Tensor doubled(const at::Tensor& x, int64_t kind, int64_t delay) {
    at::Tensor y = at::empty_like(x);
    ACLRT_LAUNCH_KERNEL(doubled)(4, nullptr, x.data_ptr(), y.data_ptr(), x.size(0), x.size(1), kind, delay);
    return y;
}

TORCH_LIBRARY(npu, m) { m.def("doubled(Tensor x, int kind, int delay) -> Tensor"); }
TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("doubled", &doubled); }
"""
TEST = """import torch, torch_npu

def test_doubled():
    x = torch.randn(2500, 16)
    torch.testing.assert_close(torch.ops.npu.doubled(x.npu(), {kind}, {delay}).cpu(), x * 2)
"""
MODELS = """import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x * 2

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return torch.ops.npu.doubled(x, {kind}, {delay})

def get_inputs():
    return [torch.randn({rows}, 16)]
"""
KINDS = ("right", "wrong from the start", "wrong in the last row", "rows written in", "two passes", "rows in UB")
TOO_MANY_ELEMENTS = ("--max-elements", "32000")
TOO_SLOW = ("--timeout", "0.1")
DELAY = 1_000_000  # a millisecond or so for each of 40,000 elements


def verified(tmp_path, kind, *limits, delay=0, as_models=False, rows=2500, command="verify"):
    def write(root):
        folder = root / "csrc/ops/doubled"
        test = "model.py" if as_models else "test/test_doubled.py"
        text = (MODELS if as_models else TEST).format(kind=KINDS.index(kind), delay=delay, rows=rows)
        for name, content in {"op_kernel/doubled.cpp": KERNEL, "op_host/doubled.cpp": HOST, test: text}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)

    return Project(tmp_path / "project", write).report(command, "doubled", *limits)


def test_a_right_kernel_is_not_checked_at_its_size_and_the_report_says_what_passed(tmp_path):
    report = verified(tmp_path, "right", *TOO_MANY_ELEMENTS)
    assert (report["exit"], report["reason_kind"], report["tests"]) == (2, "too-large", {"unsupported": 1})
    assert "It passes with [580, 16] in place of [2500, 16]" in report["reason"]


def test_a_fault_that_only_a_smaller_size_reaches_fails(tmp_path):
    report = verified(tmp_path, "wrong in the last row", *TOO_MANY_ELEMENTS)
    assert report["exit"] == 1
    assert "was run with [580, 16] in place of [2500, 16]" in str(report["notes"])


@pytest.mark.parametrize("command", sampled(["verify", "debug"], "debug"))
def test_a_fault_that_a_smaller_size_hides_is_found_on_its_line(tmp_path, command):
    report = verified(tmp_path, "rows in UB", *TOO_MANY_ELEMENTS, command=command)
    assert (report["exit"], report["findings"][0]["kind"]) == (1, "ub-budget")


def test_a_kernel_with_its_rows_written_in_is_not_failed(tmp_path):
    report = verified(tmp_path, "rows written in", *TOO_MANY_ELEMENTS)
    assert (report["exit"], report["findings"]) == (2, [])


@pytest.mark.parametrize("as_models", sampled([False, True], False))
def test_a_slow_kernel_fails_at_its_first_stores(tmp_path, as_models):
    report = verified(tmp_path, "wrong from the start", *TOO_SLOW, delay=DELAY, as_models=as_models)
    assert report["exit"] == 1
    assert "elements to be checked are wrong" in str(report["notes"])


@pytest.mark.slow
def test_stores_that_a_second_pass_would_mend_do_not_fail(tmp_path):
    assert verified(tmp_path, "two passes", *TOO_SLOW, delay=DELAY)["exit"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "words"), [("right", "were checked are right"), ("wrong from the start", "are wrong")]
)
def test_some_rows_are_judged_of_inputs_that_are_never_made(tmp_path, kind, words):
    report = verified(tmp_path, kind, *TOO_MANY_ELEMENTS, as_models=True, rows=2**22)
    assert report["exit"] == (2 if kind == "right" else 1)
    assert words in f"{report['reason']} {report['notes']}"
