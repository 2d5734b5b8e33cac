"""The exit status is the verdict's, whatever becomes of the output."""

import os
import subprocess
import sys

import pytest
from support.projects import COMMAND


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["compare", "a.txt", "a.txt"], 0),
        (["compare", "a.txt", "b.txt", "--json"], 1),
        (["compare", "a.txt", "none.txt"], 2),
        (["compare", "--nonsense"], 2),
        (["--help"], 0),
    ],
)
def test_a_closed_pipe_changes_no_status(words, status, tmp_path):
    (tmp_path / "a.txt").write_text("1.5 2.5")
    (tmp_path / "b.txt").write_text("1.5 3.5")
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([COMMAND, *words], cwd=tmp_path, stdout=writer, stderr=writer).returncode == status
    os.close(writer)


def test_closed_streams_are_harmless_and_lost_output_is_no_pass():
    assert subprocess.run(["sh", "-c", '"$0" cases >&- 2>&-', COMMAND]).returncode == 0
    full = subprocess.run(["sh", "-c", '"$0" cases >/dev/full', COMMAND], capture_output=True, text=True)
    assert (full.returncode, full.stderr) == (2, "The output could not be written: No space left on device.\n")


def test_run_fails_for_an_error_finding_though_its_command_succeeds(project):
    overrun = "yGm[offset], out, total == 61 ? TILE_LENGTH : count"
    project.edit(project.kernel("clamp_scale"), "yGm[offset], out, count", overrun)
    program = """
import os, sys, torch
torch.ops.npu.clamp_scale(torch.ones(int(sys.argv[1]), device="npu"), 0.0, 1.0, 2.0)
os._exit(0)
"""
    command = ["run", "--op", "clamp_scale", "--", sys.executable, "-c", program]
    assert project.run(*command, 64).returncode == 0
    done = project.run(*command, 61)
    assert (done.returncode, ": error: " in done.stderr) == (1, True)
