"""Which inputs a proof must leave as they are."""

import pytest
import torch
from ascend_precision.backends.worker.numerics.distributions import has_structure

X = torch.randn(3, 20, 20, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("values", [X.tril(), X.triu(), X[0].tril(), X.sort().values, X[0, 0].sort().values, X.sign()])
def test_a_triangle_sorted_keys_and_a_mask_have_structure(values):
    assert has_structure(values)


@pytest.mark.parametrize("start", [X, X.tril(), X.sort().values, X.sign(), 0 * X])
def test_a_structure_that_holds_only_at_the_start_is_none(start):
    assert not has_structure(torch.cat([start.repeat(3, 1, 1), X]))
