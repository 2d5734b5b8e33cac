"""How the verdicts of a standalone program's checks are read."""

import pytest
from ascend_precision.backends.cpu.worker.program_test import lines_of_failure

VERIFY = "scripts/verify_result.py"


@pytest.mark.parametrize(
    "line",
    [
        "test failed!",
        "FAIL",
        "check failed: 0.35 of the elements",
        "2 passed, 10 failed",
        "case 0 failed",
        "精度验证失败",
        "NOT PASSED",
    ],
)
def test_words_of_failure(line):
    assert lines_of_failure(f"start\n{line}\nend") == [line]


@pytest.mark.parametrize(
    "line", ["test pass", "failed: 0", "3 passed, 0 failed", "fail_count=0", "Failed cases: 0", "失败数: 0"]
)
def test_their_look_alikes(line):
    assert lines_of_failure(line) == []


def test_a_program_fails_by_the_second_check_of_its_second_run(laid_out):
    project = laid_out("program")
    project.edit(
        project.root / "ramp.asc", "    AscendC::Adds(", "    AscendC::PipeBarrier<PIPE_ALL>();\n    AscendC::Adds("
    )
    with (project.root / "run.sh").open("a") as script:
        script.write(f"./demo again\npython3 ../{VERIFY} output/y.bin output/golden.bin\n")
        script.write(f"python3 ../{VERIFY} output/y.bin input/x.bin\n")
    report = project.report("verify")
    assert (report["exit"], report["tests"]) == (1, {"passed": 1, "failed": 1})
