"""`stress` on an operator of a project whose one small test passes."""

import shutil

import pytest
from support import axpy
from support.projects import ROOT, Project

REGISTER = """#include <torch/extension.h>
at::Tensor axpy(const at::Tensor& x, const at::Tensor& y, double alpha);
TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("axpy(Tensor x, Tensor y, float alpha) -> Tensor"); }
TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("axpy", TORCH_FN(axpy)); }
"""
TEST = """import torch
import torch_npu


def test_axpy():
    x, y = {x}.half(), torch.randn(4, 32).half()
    z = torch.ops.npu.axpy(x.npu(), y.npu(), 0.75).cpu().float()
    expected = {expected}
    {comparison}
"""
SOUND = {
    "x": "torch.randn(4, 32)",
    "expected": "0.75 * x.float() + y.float()",
    "comparison": "torch.testing.assert_close(z, expected, rtol=2e-3, atol=1e-3)",
}
CHECKED = 'TORCH_CHECK(y.scalar_type() == at::kHalf, "half");\nif (x.numel() == 0) return at::empty_like(x);\n'
HOST = {
    "input": f"{CHECKED}at::Tensor dense = x.contiguous();",
    "split": "int64_t share = ((total + cores - 1) / cores + 255) / 256 * 256, blocks = (total + share - 1) / share;",
    "tile": "int64_t tileLength = 512;",
}


@pytest.fixture
def stress(tmp_path):
    def run(checks, test=None, more_tests="", **parts):
        def write(root):
            axpy.write(
                root,
                axpy.files(**HOST | parts) | {"test/test_axpy.py": TEST.format(**SOUND | (test or {})) + more_tests},
            )
            shutil.copy(ROOT / "examples/project/csrc/utils/launch.h", root / "csrc/torch_kernel_helper.h")
            (root / "csrc" / "register.cpp").write_text(REGISTER)

        project = Project(tmp_path, write)
        report = project.report(
            "stress", "--budget", "600", "--runs", "4", *(f"--check={name}" for name in checks.split())
        )
        assert report["stress"], report["reason"] or report["summary"]
        return project, report, {failure["kind"]: failure for failure in report["stress"]["failures"]}

    return run


@pytest.mark.slow
def test_a_correct_operator_gets_no_error_and_its_test_is_audited(stress):
    _, report, found = stress("")
    assert report["exit"] == 0
    assert set(found) == {"tail-never-run", "one-core-only", "one-tile-only"}
    cells = {tuple(cell["dtypes"]): cell["result"] for cell in report["stress"]["dtypes"]}
    assert (cells["float16",], cells["float32",], cells["float16", "float32"]) == ("right", "refused", "refused")


def test_hidden_faults_are_shrunk_to_reproducers_that_debug_repairs(stress):
    project, report, found = stress(
        "shapes conventions",
        store="DataCopy(zGm[tile * tileLength], z, n);",
        input=f"{CHECKED}at::Tensor dense = x;",
        split="int64_t share = ((total + 47) / 48 + 255) / 256 * 256;\n"
        "int64_t blocks = std::min(cores, (total + share - 1) / share);",
        arithmetic="Muls(a, a, 0.75f, n);\nAdd(a, a, b, n);",
    )
    assert report["exit"] == 1
    assert set(found) == {"ragged-size", "non-contiguous", "core-count", "ignored-parameter"}
    assert found["ragged-size"]["inputs"][0]["shape"] == [1, 1]
    assert "40 vector cores" in found["core-count"]["message"]
    assert "DataCopy(zGm" in project.line(next(f for f in report["findings"] if f["kind"] == "ragged-size"))

    repaired = project.report("debug", "--test", found["ragged-size"]["reproducer"])
    assert repaired["verification"] == "verified"
    assert "+DataCopyPad(zGm" in repaired["patch"]
    checks = {check["name"]: check["detail"] for check in repaired["checks"]}
    assert checks["full test"].startswith("2 pass")
    assert "fails" not in checks["nearby shapes"]


@pytest.mark.slow
def test_without_a_reference_the_operator_is_held_against_itself(stress):
    _, report, found = stress(
        "shapes values",
        {"expected": "torch.from_numpy(0.75 * x.float().numpy() + y.float().numpy())"},
        bind="yGm.SetGlobalBuffer((__gm__ half*)yAddress);",
    )
    assert [check["state"] for check in report["stress"]["checks"]] == ["found", "not-checked"]
    assert "on 2 cores" in found["size"]["message"]


@pytest.mark.slow
def test_a_race_on_later_tiles_is_told_from_a_limit(stress):
    _, report, found = stress("stability", widen=f"{axpy.RELEASE}\n{axpy.CASTS}")
    assert set(found) == {"race"}
    passes = [row["passes"] for row in report["stress"]["stability"]]
    assert passes[0] == 4 > min(passes) > 0


@pytest.mark.slow
def test_a_weak_test_is_named_for_each_thing_that_it_cannot_see(stress):
    on_the_host = "if (x.numel() == 16) return (x.cpu() * alpha + y.cpu()).to(x.device());\n"
    _, report, found = stress(
        "tests",
        {
            "x": "torch.zeros(4, 32)",
            "comparison": "assert (~torch.isclose(z, expected, rtol=1e-5, atol=1e-8)).float().mean() < 0.05",
        },
        "\n\ndef test_small():\n    x = torch.ones(16).half().npu()\n"
        "    torch.testing.assert_close(torch.ops.npu.axpy(x, x, 1.0), 2 * x)\n",
        input=f"{CHECKED}{on_the_host}at::Tensor dense = x.contiguous();",
        arithmetic="Duplicate(work, alpha, 8);\nMuls(a, a, work.GetValue(0), n);\n"
        "if (alpha > 9) Abs(b, b, n);\nAdd(a, a, b, n);",
    )
    assert report["exit"] == 0
    assert set(found) >= {"degenerate-test", "lines-never-run", "accepts-nan", "accepts-wrong-element", "cpu-fallback"}
    assert "x is all 0" in found["degenerate-test"]["message"]
    assert "less than one ULP of float16" in found["tolerance-below-ulp"]["message"]
