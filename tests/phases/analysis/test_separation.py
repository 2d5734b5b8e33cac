"""What tells the tests that fail from those that pass."""

import pytest
from ascend_precision.core import trial
from ascend_precision.core.case import TensorInfo
from ascend_precision.phases.analysis.separation import contrast_tests


def result(status, shape, dtype="float16", **fields):
    return trial.TestResult(f"{shape}{dtype}", status, inputs=[(TensorInfo(shape, dtype),)], **fields)


def said(*results):
    contrast = contrast_tests(results, [one for one in results if one.status == "failed"])
    return contrast and str(contrast.conclusion)


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        (result("failed", (4, 40)), "have a last axis that is no multiple of 16."),
        (result("failed", (4, 64), "bfloat16"), "have the type bfloat16."),
        (result("failed", (64, 64), loops=True), "have more than one tile for a core; more than 512 elements."),
        (result("failed", (3, 64)), "No type or size tells them apart."),
    ],
)
def test_only_what_every_failure_has_and_no_pass_is_named(failing, words):
    text = said(result("passed", (2, 32)), result("passed", (8, 64)), failing)
    assert text.endswith(words)
    assert "These pass: float16[2, 32], float16[8, 64]." in text


def test_nothing_is_contrasted_without_a_test_that_passes():
    assert said(result("failed", (4, 40)), result("skipped", (4, 64))) is None
