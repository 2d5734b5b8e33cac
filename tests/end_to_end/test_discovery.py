"""Finding the case in the user's test, and refusing a pass that was not earned."""

import subprocess
import sys
import textwrap

import pytest
from support.projects import sampled

OP = "leaky_gate"
PRELUDE = """
import time, unittest
import numpy as np, pytest, torch, torch_npu, example_ops
x, gate = torch.randn(96, 1024), torch.rand(96, 1024)
def call(): return torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.5)
def reference(): return torch.where(x > 0, x, x / 2) * gate
"""
# Each style, and how far a patch can be verified with it.
STYLES = {
    "subtraction": ("def test_it(): assert (reference() - call().cpu().float()).abs().max() < 1e-5", "verified"),
    "view-then-allclose": ("def test_it(): assert call().t()[::2].cpu().allclose(reference().t()[::2])", "verified"),
    "unittest-with-subtests": (
        """
        class Check(unittest.TestCase):
            def test_it(self):
                with self.subTest(n=1):
                    self.assertTrue(torch.equal(call().cpu(), reference()))
        """,
        "verified",
    ),
    "script-that-exits": ("raise SystemExit(0 if torch.allclose(call().cpu(), reference()) else 3)", "verified"),
    "numpy": (
        "def test_it(): np.testing.assert_allclose(call().cpu().numpy(), np.maximum(x.numpy(), "
        "x.numpy() / 2) * gate.numpy())",
        "existing-tests-only",
    ),
    "numpy-subtraction-in-a-loop": (
        """
        failed = 0
        for x, gate in ((x, gate), (x[:1], gate[:1])):
            failed += not np.abs(call().cpu().numpy().astype(float) - reference().numpy()).max() < 1e-5
        raise SystemExit(failed)
        """,
        "existing-tests-only",
    ),
    "lists": ("def test_it(): assert call()[1, :3].tolist() == reference()[1, :3].tolist()", "existing-tests-only"),
}
UNEARNED = {
    "asserts-nothing": ("def test_it(): print(call().shape)", "No test checks the output"),
    "only-finite": ("def test_it(): assert call().isfinite().all()", "No test checks the output"),
    "swallows": (
        "try: torch.testing.assert_close(call().cpu(), reference())\nexcept Exception as e: print(e)",
        "No test checks",
    ),
    "never-calls": ("def test_it(): assert reference().shape == x.shape", "No test ran the kernel"),
    "skipped": ("@pytest.mark.skip(reason='later')\ndef test_it(): assert call() is None", "later"),
    "broken-import": ("from no_such_module import run\ndef test_it(): run(call())", "no_such_module"),
    "wrong-arguments": ("def test_it(): assert torch.ops.npu.leaky_gate(x.npu()) is None", "a reason of its own"),
    "vendor-operator": (
        "def test_it(): assert call().equal(torch_npu.npu_fusion_attention(x))",
        "torch_npu.npu_fusion_attention",
    ),
}


def write_test(project, body):
    project.test_file(OP).write_text(PRELUDE + textwrap.dedent(body) + "\n")


@pytest.mark.parametrize("style", sampled(STYLES, "unittest-with-subtests"))
def test_any_style_of_test_leads_to_the_line(project, style):
    body, verification = STYLES[style]
    write_test(project, body)
    report = project.report("debug", OP)
    assert "gateGm[tile]" in project.line(report["findings"][0])
    assert (report["exit"], report["verification"]) == (1, verification)


@pytest.mark.parametrize("style", UNEARNED)
def test_a_pass_that_shows_nothing_is_not_checked(project, style):
    body, reason = UNEARNED[style]
    write_test(project.mended(), body)
    report = project.report("debug", OP)
    assert (report["exit"], report["status"]) == (2, "not-checked")
    assert reason in report["reason"]


@pytest.mark.slow
def test_a_comparison_that_accepts_nan_does_not_hide_it(project):
    project.test_file("clamp_scale").write_text(
        "import torch\n"
        "x = torch.randn(1001)\n"
        "error = (torch.ops.npu.clamp_scale(x.npu(), -1, 1, 2).cpu() - x.clamp(-1, 1) * 2).abs()\n"
        "assert not (error > 1e-5).any()\n"
    )
    report = project.report("debug", "clamp_scale")
    assert (report["exit"], report["findings"][0]["kind"]) == (1, "tail-alignment")


@pytest.mark.slow
def test_an_overrun_fails_even_though_the_test_passes(project):
    project.mended().edit(
        project.kernel(OP),
        "DataCopyPad(yGm[tile * TILE_LENGTH], y, params);",
        "DataCopy(yGm[tile * TILE_LENGTH], y, TILE_LENGTH);",
    )
    report = project.report("debug", OP, "--test", "777")
    assert (report["exit"], report["tests"]) == (1, {"passed": 1})
    assert "DataCopy(yGm" in project.line(report["findings"][0])


@pytest.mark.slow
def test_the_test_option_narrows(project):
    assert project.report("verify", OP, "--test", "(32, 1024)")["tests"] == {"passed": 1}
    assert project.report("verify", OP, "--test", f"test_{OP}.py::test_{OP}[(96")["tests"] == {"failed": 1}
    assert project.report("verify", OP, "--test", "no-such-test")["exit"] == 2


def test_tests_are_found_in_the_projects_folder_and_write_only_to_a_copy(project):
    project.test_file(OP).unlink()
    (project.root / "tests").mkdir()
    (project.root / "tests" / "helper.py").write_text(PRELUDE)
    (project.root / "tests" / "test_all.py").write_text(
        "from helper import *\n"
        "def test_it():\n"
        "    open(__file__ + '.log', 'w').close()\n"
        "    assert torch.equal(torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.5).cpu(), reference())\n"
    )
    before = project.snapshot()
    assert project.report("verify", OP)["tests"] == {"failed": 1}
    assert project.snapshot() == before


@pytest.mark.slow
def test_a_given_reference_makes_other_inputs_possible(project):
    write_test(project, STYLES["numpy"][0])
    assert project.report("isolate", OP, "--exp", "input")["experiments"][0]["outcome"] == "not-applicable"
    (project.root / "golden.py").write_text("def leaky(x, gate, slope): return x.maximum(x * slope) * gate\n")
    report = project.report("isolate", OP, "--exp", "input", "--reference", "golden.py:leaky")
    assert (report["exit"], report["experiments"][0]["outcome"]) == (0, "passes")


@pytest.fixture
def decoys(tmp_path):
    """An installed torch_npu that torch would load as a plug-in, and an installed build of the user's package."""
    site = tmp_path / "site"
    for package in ("torch_npu", "example_ops"):
        (site / package).mkdir(parents=True)
        (site / package / "__init__.py").write_text(f"raise SystemExit('the installed {package} was imported')\n")
    (site / "torch_npu-2.0.dist-info").mkdir()
    (site / "torch_npu-2.0.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: torch_npu\nVersion: 2.0\n")
    (site / "torch_npu-2.0.dist-info" / "entry_points.txt").write_text(
        "[torch.backends]\ntorch_npu = torch_npu:_autoload\n"
    )
    return site


@pytest.mark.slow
def test_ours_wins_over_an_installed_torch_npu_and_package(project, decoys):

    outside = subprocess.run(
        [sys.executable, "-c", "import torch"], env={"PYTHONPATH": str(decoys)}, capture_output=True, text=True
    )
    assert "the installed torch_npu was imported" in outside.stderr
    assert project.mended().report("verify", OP, PYTHONPATH=str(decoys))["exit"] == 0
    assert (
        project.run(
            "run", "--op", OP, "--", sys.executable, "-m", "pytest", project.test_file(OP), PYTHONPATH=str(decoys)
        ).returncode
        == 0
    )


@pytest.mark.slow
def test_an_installed_package_may_load_its_device_library(project, decoys):
    (project.root / "python").rename(project.root / "elsewhere")
    (decoys / "example_ops" / "libbuilt.so").write_bytes(b"\x7fELF\0libtorch_npu.so\0")
    loader = "import os, torch\ntorch.ops.load_library(os.path.dirname(__file__) + '/libbuilt.so')\n"
    (decoys / "example_ops" / "__init__.py").write_text(loader)
    assert project.mended().report("verify", OP, PYTHONPATH=str(decoys))["exit"] == 0
