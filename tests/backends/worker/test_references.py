"""The tolerance of the tests that we make, and references with weights or random numbers."""

import itertools

import pytest
import torch
from ascend_precision.backends.worker.cases.op_graph import OpGraph, watched_call
from ascend_precision.backends.worker.cases.recipes import NotReplayable, bind_twins, make_recipe
from ascend_precision.backends.worker.harnesses.checking import assert_alike
from ascend_precision.backends.worker.numerics.repeatability import UnsteadyReference
from torch.overrides import TorchFunctionMode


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


class Recording(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.tape = OpGraph()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, is_random = watched_call(function, args, kwargs or {})
        self.tape.record(function, args, kwargs or {}, result, is_random)
        return result


def _recipe(make_model, x):
    with Recording() as recording:
        model = make_model()
        result = model(x)
    return model, make_recipe(recording.tape.origin(result), {id(x): (0, x.dtype)})


def test_a_replayed_model_keeps_its_weights():
    x, other = torch.randn(3, 12), torch.randn(5, 12)
    model, recipe = _recipe(lambda: torch.nn.Linear(12, 20), x)
    torch.manual_seed(99)
    assert torch.equal(recipe([other]), model(other))


@pytest.mark.parametrize("passed", [lambda weight: weight, lambda weight: weight.t().contiguous()])
def test_a_weight_follows_the_argument_that_has_its_values(passed):
    x = torch.randn(3, 12)
    model, recipe = _recipe(lambda: torch.nn.Linear(12, 20, bias=False), x)
    recipe, weight = bind_twins(recipe, [x, passed(model.weight.detach())]), torch.randn(7, 12)
    torch.testing.assert_close(recipe([x, passed(weight)]), x @ weight.t())


def test_dropout_is_replayed_only_when_it_drops_nothing():
    x = torch.randn(64)
    assert torch.equal(_recipe(lambda: torch.nn.Dropout().eval(), x)[1]([x]), x)
    with pytest.raises(NotReplayable, match="random"):
        _recipe(torch.nn.Dropout, x)
