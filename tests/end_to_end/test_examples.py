"""The worked cases for vector cores, end to end."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import FAULTS, ROOT, sampled

KINDS = {
    "gm-offset-error": "gm-offset",
    "fp16-no-upcast": "no-upcast",
    "tail-tile-misalign": "tail-alignment",
    "multicore-tiling-overlap": "core-split",
    "async-sync-missing": "missing-sync",
}
# The experiments that an expert would expect to make each case pass.
PASSING_EXPERIMENTS = {
    "gm-offset-error": {"input", "shape"},
    "fp16-no-upcast": {"input"},
    "tail-tile-misalign": {"shape"},
    "multicore-tiling-overlap": {"blockdim", "shape"},
    "async-sync-missing": {"sync", "input", "shape"},
}
# Worked out from each kernel's source.
CONCLUSIONS = {
    "gm-offset-error": "output element 1024 is made from element 1 of `gate`",
    "fp16-no-upcast": "some values round badly",
    "tail-tile-misalign": "The smallest shape that fails in this way is [1]",
    "multicore-tiling-overlap": "The smallest count of cores that fails is 3: cores 0 and 1 both write",
    "async-sync-missing": "the event MTE3_V",
}
VARIABLES = [
    "tile",
    "tiles",
    "count",
    "length",
    "start",
    "offset",
    "share",
    "total",
    "gate",
    "gateGm",
    "xGm",
    "yGm",
    "aGm",
    "bGm",
    "TILE_LENGTH",
    "firstRow",
    "baseRows",
    "longCores",
    "rowCount",
    "core",
    "width",
    "row",
    "xQueue",
    "yQueue",
    "inQueue",
    "outQueue",
    "yBuf",
    "aBuf",
    "bBuf",
    "x",
    "y",
    "a",
    "b",
    "in",
    "out",
    "params",
    "begin",
    "end",
    "CopyIn",
    "Compute",
    "CopyOut",
    "Process",
    "Init",
    "pipe",
    "wholeBlocks",
]
OTHER_STYLE = "{BasedOnStyle: GNU, ColumnLimit: 60, UseTab: Always, TabWidth: 2, LineEnding: CRLF}"


@pytest.mark.slow
@pytest.mark.parametrize("case", FAULTS)
def test_renamed_and_reformatted(project, case):
    op, faulty_text = FAULTS[case]
    kernel = project.kernel(op)

    def renamed(text):
        return re.sub(
            r"\b\w+\b", lambda word: f"v{VARIABLES.index(word[0])}_" if word[0] in VARIABLES else word[0], text
        )

    kernel.write_text(renamed(kernel.read_text()))
    subprocess.run([Path(sys.executable).with_name("clang-format"), "-i", f"--style={OTHER_STYLE}", kernel], check=True)
    before = project.snapshot()
    report = project.report("debug", op)
    assert "".join(renamed(faulty_text).split()) in "".join(project.line(report["findings"][0]).split())
    assert (report["exit"], report["status"], report["applied"]) == (1, "fail", False)
    assert (report["worked_cases"], report["verification"]) == ([case], "verified")
    assert project.snapshot() == before

    subprocess.run(["patch", "-p1", "--binary"], input=report["patch"].encode(), cwd=project.root, check=True)
    assert kernel.read_bytes().count(b"\n") == kernel.read_bytes().count(b"\r\n")
    verified = project.report("verify", op)
    assert (verified["exit"], verified["findings"]) == (0, [])
    assert "passes on the emulator" in verified["summary"]


@pytest.mark.parametrize("case", sampled(FAULTS, "gm-offset-error"))
def test_demo_runs_all_five_phases(project, tmp_path, case):
    report = project.report("demo", case, cwd=tmp_path)
    assert (report["exit"], report["status"]) == (0, "fixed")
    (op, faulty_text), cause = FAULTS[case], report["findings"][0]
    assert (cause["kind"], cause["severity"], cause["confirmed"]) == (KINDS[case], "error", True)
    assert faulty_text in project.line(cause)
    assert f"{op}.cpp:{cause['line']}" in (ROOT / "examples" / "cases" / f"{case}.md").read_text()
    assert len(report["lessons"]) >= 2
    assert "PIPE_ALL" not in report["patch"]
    assert [phase["ran"] for phase in report["phases"]] == [True] * 5
    assert {e["name"] for e in report["experiments"] if e["outcome"] == "passes"} == PASSING_EXPERIMENTS[case]
    assert {probe["desc"] for probe in report["probes"]} == {0, 1, 2}
    assert CONCLUSIONS[case] in " ".join(e["conclusion"] for e in report["experiments"])


@pytest.mark.slow
def test_the_first_error_is_placed_by_the_tiling(project):
    """96 x 1024 elements on 48 cores is two tiles of 1024 each, and only tile 0 has the right offset."""
    report = project.report("analyze", "leaky_gate")
    first = report["analysis"]["first_error"]
    assert report["failing_case"]["inputs"][0]["shape"] == [96, 1024]
    assert [first[key] for key in ("index", "coord", "core", "tile", "gm_offset", "bytes")] == [
        1024,
        [1, 0],
        0,
        1,
        1024,
        4096,
    ]
    assert report["analysis"]["period"] == 2048


@pytest.mark.slow
def test_the_terminal_report_fits_80_columns_outside_code(project, tmp_path):
    done = project.run("demo", "tail-tile-misalign", cwd=tmp_path)
    assert done.returncode == 0
    assert "\x1b" not in done.stdout
    outside_the_diff = re.sub(r"\n--- a/.*\nVerification", "", done.stdout, flags=re.DOTALL)
    prose = [line for line in outside_the_diff.splitlines() if " | " not in line]
    assert max(map(len, prose)) <= 80
    headings = [
        done.stdout.index(heading) for heading in ("FIXED", "\nCause", "\nPatch", "\nVerification", "\nLessons")
    ]
    assert headings == sorted(headings)


def test_cases_lists_and_shows_the_write_ups(project):
    assert all(name in project.run("cases").stdout for name in FAULTS)
    assert project.run("cases", "fp16-no-upcast").stdout == (ROOT / "examples/cases/fp16-no-upcast.md").read_text()
    unknown = project.run("cases", "fp16-upcast")
    assert unknown.returncode == 2
    assert "fp16-no-upcast" in unknown.stderr
