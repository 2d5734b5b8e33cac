"""The `conventions` check: other scalars, gradients, and guesses at what was misread."""

import pytest
from ascend_precision.core.sample import Answer
from support.scripted_stress import example, found, only_failure, stressed

WITH_ALPHA = example(scalars=(("alpha", 2.0),))


@pytest.mark.parametrize(("is_recorded", "severity"), [(False, "error"), (True, "warning")])
def test_other_scalars_against_a_recorded_reference_are_a_warning(is_recorded, severity):
    call = example(scalars=(("alpha", 2.0),), is_recorded=is_recorded)
    assert found(stressed("conventions", lambda sample: sample.scalars, call)) == {"other-scalars": severity}


@pytest.mark.parametrize(("value", "expected"), [(2.0, {}), (0.0, {"other-scalars": "error"})])
def test_a_positive_scalar_stays_positive(value, expected):
    def script(sample):
        return dict(sample.scalars).get("alpha", 0) < 0

    assert found(stressed("conventions", script, example(scalars=(("alpha", value),)))) == expected


def test_a_guess_that_fits_takes_the_failure_over():
    run = stressed(
        "conventions", lambda sample: sample.scalars, WITH_ALPHA, fits=lambda guess: guess.scalars == (("alpha", 2.0),)
    )
    finding = only_failure(run).finding
    assert (finding.kind.name, finding.severity) == ("ignored-parameter", "error")
    assert str(finding.message).startswith("alpha is ignored, as if it were 2.0: ")
    assert str(finding.evidence[0]).startswith("It fails with alpha=0.375")


def test_one_mistake_that_explains_two_failures_is_reported_once():
    def script(sample):
        return sample.scalars or 12.0 in sample.operands[0].planted

    assert set(found(stressed("values conventions", script, WITH_ALPHA))) == {"large-value", "other-scalars"}
    run = stressed("values conventions", script, WITH_ALPHA, fits=lambda guess: guess.order == (1, 0))
    assert str(only_failure(run).finding.message).startswith("x and y are swapped")
    assert [check.state for check in run.stress.checks] == ["clear", "found"]


def test_a_few_elements_are_not_explained_since_they_may_agree_by_chance():
    run = stressed("conventions", lambda sample: True, example(shape=(7,)), fits=lambda guess: True)
    assert found(run) == {"wrong-result": "error"}


def test_a_wrong_gradient_and_an_operator_without_one():
    failure = only_failure(
        stressed("conventions", lambda sample: sample.mode == "gradients" and Answer("wrong", output=1))
    )
    assert str(failure.finding.message).startswith("The gradient of y is wrong")
    run = stressed("conventions", lambda sample: sample.mode == "gradients" and Answer("refused"))
    assert (found(run), str(run.stress.checks[0].detail)) == ({}, "misread arguments")
