"""The worker's side of `stress`, with a function on the CPU in place of a device."""

import math
import signal

import pytest
import torch
from ascend_precision.backends.worker.stress.modes import in_mode
from ascend_precision.backends.worker.stress.sample_tensors import SampleTensors
from ascend_precision.backends.worker.stress.signatures import parameters_of, takes_real
from ascend_precision.backends.worker.stress.under_test import DeviceResult, OperatorUnderTest
from ascend_precision.core.sample import Sample
from ascend_precision.debugger.stress.guesses import guesses_for
from support.scripted_stress import example

CALL = example(shape=(4, 8), scalars=(("alpha", 2.0),))
OWN = [torch.arange(32.0).reshape(4, 8) / 8 - 2, torch.linspace(0.1, 0.9, 32).reshape(4, 8)]


def formula(x, y, alpha=2.0):
    return x - alpha * y


class OnTheCpu(OperatorUnderTest):
    def __init__(self, function, folder):
        super().__init__(folder)
        self.function, self.examples, self.own_tensors = function, [CALL], [OWN]

    def reference(self, sample):
        return lambda *tensors: [formula(*tensors, **dict(sample.scalars))]

    def run(self, sample, tensors, detail):
        function = in_mode(sample, lambda *given: [self.function(*given, **dict(sample.scalars))])
        return DeviceResult([output.detach() for output in function(*tensors.on(["cpu", "cpu"]))])

    def judge(self, sample, references, result):
        return self.judge_for(sample, references).answer(result.outputs, checks_types=True)

    def forward_code(self, sample, answer, folder):
        return None


@pytest.fixture
def no_timer(monkeypatch):
    """The worker's timer would end the process of the tests."""
    monkeypatch.setattr(signal, "setitimer", lambda *arguments: None)


@pytest.mark.parametrize(
    ("layout", "strides", "offset"),
    [
        ("plain", (8, 1), 0),
        ("transposed", (1, 4), 0),
        ("sliced", (16, 2), 0),
        ("padded", (16, 1), 0),
        ("offset", (8, 1), 1),
    ],
)
def test_a_layout_changes_the_storage_and_not_the_values(layout, strides, offset):
    x, _ = SampleTensors(CALL.sample.changed(0, layout=layout), OWN).on(["cpu", "cpu"])
    assert (x.stride(), x.storage_offset(), x.tolist()) == (strides, offset, OWN[0].tolist())


def test_special_values_are_planted_among_the_others():
    x, y = SampleTensors(CALL.sample.changed(0, planted=(math.inf,)).changed(1, zero_row=True), OWN).plain()
    assert x.isinf().any()
    assert torch.equal(x[x.isfinite()], OWN[0][x.isfinite()])
    assert y.tolist() == [[0.0] * 8, *OWN[1][1:].tolist()]


@pytest.mark.parametrize(
    ("function", "explanation"),
    [
        (lambda x, y, alpha: formula(y, x, alpha), "x and y are swapped"),
        (lambda x, y, alpha: formula(x, x, alpha), "x is used in place of y"),
        (lambda x, y, alpha: formula(x, y), "alpha is ignored, as if it were 2.0"),
        (lambda x, y, alpha: formula(x, y.sigmoid(), alpha), "y is taken for the input of sigmoid, and is its output"),
        (lambda x, y, alpha: formula(x, y, alpha).relu(), "The result is also clipped below 0"),
        (lambda x, y, alpha: formula(x, y, alpha) + 0.3, None),
    ],
)
def test_a_wrong_result_gets_the_guess_that_gives_it(function, explanation, tmp_path, no_timer):
    operator, sample = OnTheCpu(function, tmp_path), Sample(0, CALL.sample.operands, scalars=(("alpha", 0.375),))
    assert operator.answer(sample, detail=False).verdict == "wrong"
    guess = operator.explain(sample, list(guesses_for(CALL, sample)))
    assert guess is None if explanation is None else str(guess.description).startswith(explanation)


def test_a_wrong_gradient_is_told_from_a_right_result(tmp_path, no_timer):
    operator = OnTheCpu(lambda x, y: formula(x, y.detach()), tmp_path)
    assert operator.answer(CALL.sample, detail=False).passes
    answer = operator.answer(Sample(0, CALL.sample.operands, mode="gradients"), detail=False)
    assert (answer.verdict, answer.output) == ("wrong", 1)


@pytest.mark.parametrize(
    ("function", "args", "reals"),
    [
        (torch.add, (OWN[0], OWN[1]), ["alpha"]),
        (torch.nn.functional.softplus, (OWN[0],), ["beta", "threshold"]),
        (formula, (OWN[0], OWN[1]), ["alpha"]),
    ],
)
def test_the_real_parameters_of_a_function_are_found(function, args, reals):
    assert [parameter.name for parameter in parameters_of(function, args, {}) if takes_real(parameter)] == reals
