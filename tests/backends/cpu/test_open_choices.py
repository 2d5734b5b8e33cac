"""A verdict stands only if every tiling that the vendor's tiler might choose gives it."""

import pytest
from ascend_precision.backends.cpu.open_choices import without_open_verdicts
from ascend_precision.core import trial
from support.scripted_backend import launch_of


def result_of(status, is_uncertain):
    return trial.TestResult("test", status, launches=[launch_of(has_uncertain_tiling=is_uncertain)])


@pytest.mark.parametrize(
    ("own", "with_other_split", "is_uncertain", "verdict"),
    [
        ("passed", "passed", True, "passed"),
        ("failed", "failed", True, "failed"),
        ("passed", "failed", True, "unsupported"),
        ("failed", "passed", True, "unsupported"),
        ("passed", "failed", False, "passed"),
        ("passed", "unsupported", True, "passed"),
    ],
)
def test_the_verdict_under_other_tilings(own, with_other_split, is_uncertain, verdict):
    def run_tests(runs):
        statuses = (with_other_split if run.conditions.tiling == "other-split" else own for run in runs)
        return [[result_of(status, is_uncertain)] for status in statuses]

    (result,) = without_open_verdicts(trial.TestRun(), [result_of(own, is_uncertain)], run_tests, replay=None)
    assert result.status == verdict
    assert ("one legal tiling" in str(result.message)) == (verdict == "unsupported")
