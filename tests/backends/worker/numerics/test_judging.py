"""The verdict of `stress` on one call."""

import pytest
import torch
from ascend_precision.backends.worker.numerics.distributions import has_structure
from ascend_precision.backends.worker.numerics.judging import Judge
from ascend_precision.backends.worker.numerics.references import References

X = torch.linspace(1, 2, 64)


def answer(reference, x, output, is_planted=False):
    references = References(lambda x: [reference(x)], [x], data=[0])
    return Judge(references, [None], 0.0, is_planted).answer([output], checks_types=True)


@pytest.mark.parametrize(
    ("output", "verdict", "is_garbage"),
    [
        (X.exp(), "right", False),
        (X.exp() * 1.005, "wrong", False),
        (X.exp().flip(0), "wrong", True),
        (X.exp()[1:], "wrong", True),
        (X.double().exp(), "wrong-type", False),
    ],
)
def test_verdicts(output, verdict, is_garbage):
    found = answer(torch.exp, X, output)
    assert (found.verdict, found.is_garbage) == (verdict, is_garbage)


def test_an_error_is_measured_in_ulps():
    assert answer(torch.neg, X, -(X + 3 * 2.0**-22)).ulps == 6  # an ULP between 1 and 2 is 2 ** -23


def test_a_nan_must_propagate_only_if_an_input_brought_it():
    assert answer(torch.sqrt, -X, torch.zeros(64)).passes
    with_nan = torch.cat([X, torch.tensor([torch.nan])])
    found = answer(torch.abs, with_nan, with_nan.nan_to_num(), is_planted=True)
    assert (found.verdict, found.is_mild) == ("wrong", False)


def test_an_index_may_go_either_way_only_on_a_tie():
    assert answer(torch.argmax, torch.tensor([1.0, 5.0, 5.0]), torch.tensor(2)).passes
    assert answer(torch.argmax, torch.tensor([1.0, 5.0, 4.0]), torch.tensor(2)).fails


def test_the_wide_reference_ignores_the_casts_in_its_code():
    references = References(lambda x: [x.half().to(torch.float32) / 3], [X], data=[])
    assert torch.equal(references.wide[0], X.double() / 3) and references.has_casts


def test_masks_sorted_rows_and_triangles_have_structure():
    values = torch.randn(8, 8, generator=torch.Generator().manual_seed(0))
    assert all(map(has_structure, [values > 0, values.sort().values, values.tril()]))
    assert not any(map(has_structure, [values, torch.ones(8, 8)]))
