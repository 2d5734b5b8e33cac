"""Only the error that rounding does not explain counts against an operator."""

import pytest
import torch
from ascend_precision.backends.worker.cases.calls import SavedCall
from ascend_precision.backends.worker.cases.saved_case import SavedCase
from ascend_precision.backends.worker.replay.rounding import Expectation
from support.recipes import recipe_of

X = torch.linspace(1, 2, 256)


def departure(reference, x, output):
    call, expected = SavedCall.of(("aten", "neg"), (x,), {}), reference(x)
    case = SavedCase(call, [0], 0, expected, recipe_of(reference, x))
    return Expectation(case, call, expected).departure([output, x], [])


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-3), (torch.float16, 2e-2), (torch.bfloat16, 0.2)])
def test_the_bound_follows_the_type(dtype, error):
    x = X.to(dtype)
    exact = x.double().sqrt()
    assert departure(torch.sqrt, x, (exact * (1 + torch.finfo(dtype).eps)).to(dtype)) == 0
    assert departure(torch.sqrt, x, (exact * (1 + error)).to(dtype)) == pytest.approx(error / 2, rel=0.2)


def test_what_the_reference_itself_loses_to_cancellation_is_excused():
    assert departure(lambda x: (x + 1e5) - 1e5, X, X.clone()) == 0
    assert departure(lambda x: (x + 1e5) - 1e5, X, X + 0.1) > 0


def test_nan_is_wrong_only_inside_the_domain():
    x = X - 1.5
    assert departure(torch.sqrt, x, x.abs().sqrt()) == 0
    assert departure(torch.abs, x, x.sqrt() ** 2) == torch.inf
