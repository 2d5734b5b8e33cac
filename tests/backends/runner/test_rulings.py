"""What a test meant by a failed comparison, given how it answers when it is run again."""

import pytest
from ascend_precision.backends.runner.rulings import apply_rulings, rule_on, with_new_rulings
from ascend_precision.core.silent_failures import SilentFailure
from ascend_precision.core.trial import TestResult as Result
from ascend_precision.core.trial import TestRun as Run

SITE = (("test_it.py", 7),)
LATER_SITE = (("test_it.py", 9),)


def result_of(status, test="test_it", is_firm=True):
    failure = SilentFailure(SITE, ((1, 0),), is_firm)
    return Result(test, status, failed_sites=frozenset({SITE}), silent_failures=[failure])


def answering(agreeing="passed", corrupted="passed", both="passed", failed_sites=frozenset()):
    """Stands for a test that ends in these ways when its comparison is made to agree, its output is spoilt, or both."""

    def status(run):
        if run.corrupt:
            return both if run.agreeing else corrupted
        return agreeing

    return lambda runs: [[Result(run.only[0], status(run), failed_sites=failed_sites)] for run in runs]


@pytest.mark.parametrize(
    ("status", "is_firm", "answers", "ruling"),
    [
        pytest.param("passed", True, {}, "ignored", id="prints"),
        pytest.param("passed", True, {"agreeing": "failed"}, "wanted", id="asserts a difference"),
        pytest.param("passed", True, {"corrupted": "failed"}, "tolerated", id="falls back on another check"),
        pytest.param("passed", True, {"corrupted": "failed", "both": "failed"}, "ignored", id="checks a part anyway"),
        pytest.param("passed", False, {"corrupted": "failed", "both": "failed"}, "tolerated", id="allows outliers"),
        pytest.param("skipped", True, {"agreeing": "skipped"}, "ignored", id="skips after a firm failure"),
        pytest.param("skipped", False, {"agreeing": "skipped"}, "tolerated", id="skips in any case"),
        pytest.param("skipped", False, {"agreeing": "passed"}, "ignored", id="skips because of it"),
        pytest.param(
            "passed", True, {"agreeing": "failed", "failed_sites": {LATER_SITE}}, "ignored", id="hides a later failure"
        ),
    ],
)
def test_the_ruling_follows_from_the_answers(status, is_firm, answers, ruling):
    result = result_of(status, is_firm=is_firm)
    assert rule_on(result.silent_failures[0], result, Run(), answering(**answers)) == ruling


def test_one_inquiry_serves_all_the_parameters_of_a_test_and_asks_one_that_passed():
    asked = []

    def run_tests(runs):
        asked.append(runs[0].only)
        return answering()(runs)

    results = [result_of("skipped", "test_it[1]"), result_of("passed", "test_it[2]")]
    assert with_new_rulings({}, results, Run(), run_tests) == {("test_it", SITE): "ignored"}
    assert asked == [("test_it[2]",)]


@pytest.mark.parametrize(("ruling", "status"), [("ignored", "failed"), ("tolerated", "passed"), ("wanted", "passed")])
def test_an_ignored_failure_stands_even_if_the_test_passes_alone(ruling, status):
    results = [result_of("passed"), Result("test_other", "passed")]
    ruled = apply_rulings({("test_it", SITE): ruling}, results, Run(), answering())
    assert [result.status for result in ruled] == [status, "passed"]
