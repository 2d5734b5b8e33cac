"""--backend npu, on a stand-in for a card."""

import shutil
import subprocess

import pytest
from support.projects import FAULTS, ROOT, Project, sampled

ORIGINAL = ROOT / "examples" / "project"
OP = "leaky_gate"


@pytest.mark.parametrize("case", sampled(FAULTS, "tail-tile-misalign"))
def test_diagnosed_and_repaired_without_a_trace(project, on_card, case):
    op, faulty_text = FAULTS[case]
    report = on_card("debug", op, "--apply")
    assert (report["exit"], report["backend"], report["verification"]) == (0, "npu", "verified")
    assert faulty_text in "".join(line for line in report["patch"].splitlines() if line[0] in " -")
    cause = report["findings"][0]
    assert faulty_text in subprocess.check_output(
        ["sed", "-n", f"{cause['line']}p", ORIGINAL / cause["file"]], text=True
    )
    assert (report["provenance"], report["rounding"], report["worked_cases"]) == (None, [], [case])
    assert "an emulated npu:0" in report["summary"]
    assert not list(project.root.rglob("*.so"))


@pytest.mark.slow
def test_a_fault_of_the_device_is_explained_by_its_code(project, on_card):
    project.mended().edit(project.kernel(OP), "Mul(y, y, gate, count)", "Mul(y, y, gate[3], count)")
    report = on_card("verify", OP, "--test", "777")
    assert (report["exit"], report["findings"][0]["kind"]) == (1, "device-fault")
    assert "507035" in report["findings"][0]["message"]
    assert "32-byte" in report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--device", "npu:5"], "No NPU can be used"),
        (["--device", "cuda:0"], "is not an NPU"),
        (["--build-cmd", "true"], "made no library"),
        (["--build-cmd", "echo 'x.cpp:3: error: no'; exit 4"], "x.cpp:3: error: no"),
    ],
)
def test_what_cannot_run_is_not_checked(project, on_card, words, said):
    """An old library lies in the project, and must not pass for the product of a build."""
    stale = project.root / "python/example_ops/example_ops/lib/libexample_ops.so"
    stale.parent.mkdir()
    stale.write_bytes(OP.encode())
    report = on_card("verify", OP, *words)
    assert report["exit"] == 2
    assert said in report["reason"]
    assert stale.read_bytes() == OP.encode()


def test_a_script_that_would_replace_the_installed_package_is_not_run(project):
    (project.root / "build.sh").write_text('touch "$MARK"\npip uninstall -y example_ops\n')
    report = project.report("verify", OP, "--backend", "npu", MARK=str(project.root / "ran"))
    assert (report["exit"], (project.root / "ran").exists()) == (2, False)
    assert "--build-cmd" in report["reason"]


def test_a_build_that_does_not_compile_the_kernel_is_not_believed(project, on_card):
    report = on_card("verify", OP, "--build-cmd", f"echo {OP} > libprebuilt.so")
    assert report["exit"] == 2
    assert "a kernel that was built earlier" in report["reason"]


@pytest.mark.parametrize(
    ("layout", "command", "said"),
    [
        ("registered", "verify", "the kernel of its installed package"),
        ("registered", "capture", "No NPU can be used"),
        ("program", "verify", "called from C++"),
        ("program", "capture", "called from C++"),
        ("bundles", "verify", "a test file of yours"),
        ("direct", "verify", "TORCH_LIBRARY"),
        ("direct", "capture", "TORCH_LIBRARY"),
    ],
)
def test_a_layout_that_a_device_cannot_test_is_refused(tmp_path, card, layout, command, said):
    project = Project(
        tmp_path / layout, lambda root: shutil.copytree(ROOT / "tests/end_to_end/layouts/projects" / layout, root)
    )
    if layout == "direct":
        (project.root / "test_halves.py").write_text("import _halves\n\ndef test(): _halves.run_halves()\n")
    words = ["--test", "test_halves.py"] if layout == "direct" else []
    report = project.report(command, "--backend", "npu", *words, **card, ASCEND_RT_VISIBLE_DEVICES="5")
    assert report["exit"] == 2
    assert said in report["reason"]
