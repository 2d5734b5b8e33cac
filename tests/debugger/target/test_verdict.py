"""What a run of the tests amounts to: a pass, a failure, or nothing that was checked."""

import pytest
from ascend_precision.core import trial
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.kinds.memory import GM_WRITE_OVERRUN
from ascend_precision.core.messages import say
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.verdict import Verdict, run_tests
from support.scripted_backend import ScriptedBackend, case_of, hazard_of, launch_of


def result(name, status="passed", **fields):
    defaults = {"launch_count": int(status in ("passed", "failed")), "checks_output": True}
    return trial.TestResult(name if "::" in name else f"own.py::{name}", status, say("a reason"), **(defaults | fields))


def judged(*results, on_corrupt_output=()):
    """Returns the report for tests with these results."""
    backend, report = ScriptedBackend({}, None), Report("op")
    backend.test = lambda sources, runs: [list(on_corrupt_output if run.corrupt else results) for run in runs]
    run_tests(backend, ("own.py",), report, Progress())
    return report


def test_a_pass_counts_only_the_tests_that_ran_the_kernel():
    report = judged(result("a"), result("b", launch_count=0), result("c", "skipped"))
    assert (report.status, str(report.summary)) == ("pass", "passes on a script (1 test, as scripted)")
    assert (report.tests, [test for test, _ in report.skipped]) == ({"passed": 2, "skipped": 1}, ["own.py::c"])


def test_a_failure_is_a_verdict_even_beside_a_test_that_cannot_run():
    report = judged(result("a"), result("b", "failed"), result("c", "unsupported"))
    assert (report.status, str(report.summary)) == ("fail", "fails 1 of 2 tests on a script")


def test_an_error_in_a_launch_fails_a_test_that_passes():
    report = judged(result("a", launches=[launch_of(hazard_of(GM_WRITE_OVERRUN))]))
    assert (report.status, "but with an error" in str(report.summary)) == ("fail", True)


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ([], "No test was collected"),
        ([result("a", "skipped")], "own.py::a was skipped"),
        ([result("a", launch_count=0)], "none reaches a launch"),
        ([result("a", launch_count=0, unlaunched=[()])], "CPU fallback"),
        ([result("a"), result("b", "broken", is_of_operator=False)], "1 test gave no verdict, and 1 passed"),
        ([result("a"), result("shared.py::b", "unsupported")], "the emulator cannot give"),
        ([result("shared.py::b", "broken", is_of_operator=False)], "gives no verdict"),
    ],
)
def test_without_a_full_account_there_is_no_pass(results, reason):
    with pytest.raises(NotChecked, match=reason):
        judged(*results)


def test_another_operators_broken_test_in_a_shared_file_is_passed_over():
    assert judged(result("a"), result("shared.py::b", "broken", is_of_operator=False)).status == "pass"


@pytest.mark.parametrize(
    ("status", "reason"), [("passed", "No test checks the output"), ("unsupported", "It is not known whether")]
)
def test_a_test_must_notice_garbage(status, reason):
    with pytest.raises(NotChecked, match=reason):
        judged(result("a", checks_output=False), on_corrupt_output=[result("a", status)])


def test_one_test_that_notices_garbage_is_enough_and_the_others_are_noted():
    tests = result("a", checks_output=False), result("b", checks_output=False)
    report = judged(*tests, on_corrupt_output=[result("a", "failed"), result("b")])
    assert (report.status, [str(note) for note in report.notes]) == ("pass", ["own.py::b does not check the output."])


@pytest.mark.parametrize(("on_nan", "status"), [("passed", "fail"), ("failed", "pass")])
def test_an_overlooked_nan_fails_unless_the_test_masks_it_on_purpose(on_nan, status):
    assert judged(result("a", overlooked_nan=True), on_corrupt_output=[result("a", on_nan)]).status == status


def test_the_case_to_study_is_the_smallest_that_failed_and_can_be_replayed():
    failing = [
        result("unsaved", "failed"),
        result("only_hazardous", case=case_of(shape=(1,))),
        result("needs_its_test", "failed", case=case_of(shape=(2,), self_contained=False)),
        result("large", "failed", case=case_of(shape=(900,))),
        result("small", "failed", case=case_of(shape=(30,))),
    ]
    assert Verdict(failing, failing).failure is failing[-1]
    assert Verdict(failing, failing[:1]).case is None
