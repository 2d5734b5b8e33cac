"""The `values` check: each fault beside a valid look-alike."""

import math

import pytest
from ascend_precision.core.messages import verbatim
from ascend_precision.core.sample import Answer
from support.scripted_stress import example, found, only_failure, right, stressed, wrong


def holds(sample, test):
    return any(test(value) for operand in sample.operands for value in operand.planted)


@pytest.mark.parametrize(
    ("test", "kind", "severity"),
    [
        (math.isnan, "nan", "error"),
        (math.isinf, "infinity", "error"),
        (lambda value: value == -100, "large-value", "error"),
        (lambda value: value == 1e-3, "small-value", "error"),
        (lambda value: value == 6.5, "domain-edge", "error"),
        (lambda value: 1e38 < value < math.inf, "extreme-value", "warning"),
        (lambda value: value == 127, "integer-wraparound", "error"),
    ],
)
def test_a_value_is_named_if_it_is_wrong_and_not_if_it_has_no_reference(test, kind, severity):
    call = example(scalars=(("threshold", 6.5),))
    assert found(stressed("values", lambda sample: holds(sample, test), call)) == {kind: severity}
    assert found(stressed("values", lambda sample: holds(sample, test) and Answer("invalid"), call)) == {}


def test_an_error_takes_the_place_of_a_mild_failure():
    def script(sample):
        return holds(sample, math.isnan) and wrong(sample, is_mild=sample.dtype == "float32")

    failure = only_failure(stressed("values", script))
    assert (failure.severity, failure.sample.dtype) == ("error", "float16")


TINY = "(torch.randn({shape}) * 0.001)"


def test_a_whole_input_of_tiny_values_is_tried():
    assert found(stressed("values", lambda sample: sample.operands[0].values == TINY)) == {"small-value": "error"}


def test_the_sign_of_zero_and_flushing_are_warnings():
    run = stressed("values", lambda sample: right(sample, other_zeros=1, flushed=1))
    assert found(run) == {"signed-zero": "warning", "subnormal": "warning"}


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.0, 1.0, {"other-sign": "error"}),
        (0.0, 0.0, {"degenerate-input": "error"}),
        (1.0, 1.0, {"degenerate-input": "warning"}),  # ones may be a mask
        (-1.0, 1.0, {}),
    ],
)
def test_values_that_the_test_lacks(low, high, expected):
    def script(sample):
        is_varied = sample.operands[0].values not in (None, "torch.randn({shape})", TINY)
        return is_varied and sample.dtype == "float32"

    assert found(stressed("values", script, example(low=low, high=high))) == expected


def test_it_needs_a_reference():
    (check,) = stressed("values", lambda sample: False, example(no_reference=verbatim("it uses numpy"))).stress.checks
    assert (check.state, str(check.detail)) == ("not-checked", "it uses numpy; give --reference")
