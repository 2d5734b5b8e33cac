"""What `debug` says before its report, and what it does with a case that is slow to run."""

import json

import pytest

OP = "leaky_gate"
SHAPES = "[(777,), (32, 1024), (96, 1024), (3, 100, 1001)]"


def test_a_heavy_case_is_shrunk_and_its_verdict_and_a_finding_come_early_on_standard_error(project):
    project.edit(project.test_file(OP), SHAPES, "[(1024, 1024)]")
    done = project.run("debug", OP, "--json")
    report, lines = json.loads(done.stdout), done.stderr.splitlines()
    verdict = lines.index(f"{OP} fails 1 of 1 test on the emulator. Looking for the cause.")
    finding = next(number for number, line in enumerate(lines) if line.startswith("Provisional: "))
    assert verdict < finding < lines.index("Phase 5: looking for a repair ...")
    assert "Provisional" not in done.stdout

    assert (report["verification"], "gateGm[tile]" in project.line(report["findings"][0])) == ("verified", True)
    assert report["analysis"]["elements"] == 1024 * 1024
    assert any("[1024, 1024] is slow to run" in note for note in report["notes"])


@pytest.mark.slow
def test_a_kernel_with_its_size_written_in_is_debugged_at_that_size(project):
    project.edit(project.test_file(OP), SHAPES, "[(512, 1024)]")
    project.edit(project.host(OP), "total = values.numel()", "total = 512 * 1024")
    report = project.report("debug", OP)
    assert "gateGm[tile]" in project.line(report["findings"][0])
    assert not [note for note in report["notes"] if "slow to run" in note]
