"""The tolerance of the tests that are generated for an operator."""

import itertools

import pytest
import torch
from ascend_precision.backends.worker.harnesses.checking import assert_alike
from ascend_precision.backends.worker.numerics.repeatability import UnsteadyReference


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def _shares(inputs):
    return inputs[0] / inputs[0].sum(-1, keepdim=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_small_results_are_held_to_their_own_size(dtype):
    x = torch.rand(4, 2048 if dtype != torch.float32 else 65536).to(dtype)
    exact = _shares([x.double()])
    assert_alike(exact.to(dtype), _shares, [x], None)
    for wrong in (-exact, exact * 0, exact * 1.2):
        with pytest.raises(AssertionError):
            assert_alike(wrong.to(dtype), _shares, [x], None)
    assert_alike(-exact.to(dtype), _shares, [x], (0, 1e-2))


def test_what_is_left_after_cancellation_is_not_held_to_its_own_size():
    def mean_of_centred(inputs):
        return (inputs[0] - inputs[0].mean(-1, keepdim=True)).mean(-1)

    x = torch.rand(16, 512) + 1
    assert_alike(torch.zeros(16), mean_of_centred, [x], None)
    with pytest.raises(AssertionError):
        assert_alike(torch.full((16,), 1e-3), mean_of_centred, [x], None)


def test_a_reference_that_changes_convicts_nobody():
    x, runs = torch.rand(8), itertools.count(1)
    with pytest.raises(UnsteadyReference):
        assert_alike(x * 0, lambda inputs: inputs[0] * next(runs), [x], None)
