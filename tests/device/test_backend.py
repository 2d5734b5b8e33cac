"""--backend npu, on a stand-in for a card."""

import subprocess

import pytest
from projects import FAULTS, ROOT

ORIGINAL = ROOT / "examples" / "project"


@pytest.mark.parametrize("case", FAULTS)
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
    assert project.report("verify", op)["exit"] == 0
