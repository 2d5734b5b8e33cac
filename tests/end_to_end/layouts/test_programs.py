"""Which runs and checks a standalone program gets, and how their verdicts are read."""

import pytest
from ascend_precision.backends.cpu.worker.program_test import lines_of_failure
from ascend_precision.projects.project import Project

GENERATE, VERIFY = "scripts/gen_data.py", "scripts/verify_result.py"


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


def runs_of(project):
    first = Project(project.root, "Ascend910B").operators[0].default_test
    return [(run.generate, run.arguments, run.verify, *run.more_checks) for run in (first, *first.later)]


def test_every_run_and_check_of_the_script_counts(laid_out):
    project = laid_out("program")
    (project.root / "run.sh").write_text(
        "cmake -DBLOCKS=4 ..\nfor n in 1 2; do\n  python3 ../scripts/gen_data.py $n\n  ./demo $n\n"
        "  python3 ../scripts/verify_result.py y.bin a.bin\n"
        "  if ! python3 ../scripts/verify_result.py z.bin b.bin; then\n"
        "    exit 1\n  fi\ndone\ncmake -DBLOCKS=8 ..\n./demo 3\n"
    )
    checks = (VERIFY, "y.bin", "a.bin"), (VERIFY, "z.bin", "b.bin")
    assert runs_of(project) == [((GENERATE, n), (n,), *checks) for n in "12"]
    (project.root / "run.sh").rename(project.root / "README.md")
    assert runs_of(project) == [((GENERATE, "1"), ("1",), *checks)]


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
