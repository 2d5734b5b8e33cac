"""The order of the findings when the rounds have ended and tests still fail."""

import pytest
from ascend_precision.core.kinds.arithmetic import WRONG_STEP
from ascend_precision.core.kinds.memory import UNINITIALISED
from ascend_precision.core.kinds.tiling import GM_OFFSET
from ascend_precision.debugger.commands.debug.conclusion import RoundResult, conclude
from ascend_precision.debugger.report.model import Report
from support.reports import finding_of, repair_of


def unrepaired(*findings):
    return RoundResult(repair=None, if_kept=[], if_dropped=list(findings))


def lines_after(*rounds, of_all_tests=()):
    report = Report("op", findings=list(of_all_tests))
    conclude(report, list(rounds), tests_pass=False)
    return [finding.location.line for finding in report.findings]


def test_the_notes_on_a_guess_come_after_it_and_after_the_next_rounds_findings():
    kept = [finding_of(GM_OFFSET, 3, confirmed=True), finding_of(GM_OFFSET, 4, "note")]
    guess = RoundResult(repair=repair_of(3, by_trial=True), if_kept=kept, if_dropped=[])
    assert lines_after(guess, unrepaired(finding_of(WRONG_STEP, 9))) == [3, 9, 4]


@pytest.mark.parametrize(("severity", "expected"), [("note", [2, 5]), ("error", [5, 2])])
def test_garbage_in_another_test_goes_before_a_note_and_not_before_an_error(severity, expected):
    garbage = finding_of(UNINITIALISED, 2, "warning")
    assert lines_after(unrepaired(finding_of(WRONG_STEP, 5, severity)), of_all_tests=[garbage]) == expected
