"""Which of the reference's values are put beside a snapshot."""

import numpy as np
import pytest
import torch
from ascend_precision.backends.worker.numerics.lining_up import LiningUp
from ascend_precision.backends.worker.numerics.reference_steps import steps_of
from ascend_precision.backends.worker.numerics.shares import Shares
from ascend_precision.core.inspection import Snapshot
from ascend_precision.core.trace import Placement, Site, Transfer, Writes

CORES, ROWS, WIDTH = 8, 64, 32
X = torch.randn(ROWS, WIDTH, generator=torch.Generator().manual_seed(0))
MEAN = X.mean(1, keepdim=True)
STEPS = steps_of(lambda: (X - X.mean(1, keepdim=True)).exp(), {"x": X})
# The cores take the rows in turn, and store one at a time.
STORES = [
    Transfer(Site(1, ()), row % CORES, row // CORES, True, 1, 4 * WIDTH * row, 4 * WIDTH, 0, 1) for row in range(ROWS)
]
SHARES = Shares(Writes(Placement(1, 0, 4, X.numel()), STORES), dict.fromkeys(range(CORES), ROWS // CORES))


def beside(by_row, row, shares=SHARES, stored=None):
    """Returns what stands beside that row's visit, where the line has these values for each row."""
    place = "scalar" if by_row.shape[1] == 1 else "UB"
    visits = [
        Snapshot(0, at % CORES, at // CORES, "float32", place, len(values), values.numpy())
        for at, values in enumerate(by_row)
    ]
    wanted = visits.pop(row)
    return LiningUp(STEPS, shares, stored).beside(wanted, visits)


def test_a_right_scalar_matches_its_step():
    found, _ = beside(MEAN, 19)
    assert (found.step, found.fit, found.start, found.differs.any()) == ("mean", "placed", (19, 0), False)


def test_a_scalar_that_is_wrong_at_this_visit_gets_its_step_from_the_others():
    means = MEAN.clone()
    means[32:] = 7
    found, _ = beside(means, 40)
    assert (found.step, found.fit, found.differs.all()) == ("mean", "placed", True)
    assert found.values == pytest.approx(MEAN[40].numpy())


def test_one_that_is_always_wrong_is_only_called_alike():
    found, _ = beside(X.sum(1, keepdim=True) / (WIDTH - 1), 3)
    assert (found.step, found.fit, found.differs.all()) == ("mean", "alike", True)


def test_a_tile_from_the_wrong_place_is_shown_with_both_places():
    tiles = X.clone()
    tiles[8:] = X[:-8]
    found, elsewhere = beside(tiles, 20)
    assert (found.step, found.start, found.differs.all()) == ("x", (20, 0), True)
    assert (elsewhere.step, elsewhere.start, elsewhere.differs.any()) == ("x", (12, 0), False)


def test_what_is_stored_stands_beside_the_expected_output_however_wrong():
    noise = torch.rand(ROWS, WIDTH, generator=torch.Generator().manual_seed(1))
    found, _ = beside(noise, 5, stored=noise.numpy().ravel())
    assert (found.fit, found.start) == ("stored", (5, 0))
    np.testing.assert_allclose(found.values, (X - MEAN).exp()[5], rtol=1e-6)


@pytest.mark.parametrize(("values", "step"), [(X - MEAN, "sub"), (MEAN, "mean")])
def test_without_stores_values_are_searched_for(values, step):
    found, _ = beside(values, 9, shares=None)
    assert (found.step, found.fit, found.start) == (step, "found", (9, 0))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("width", [1, WIDTH])
def test_unrelated_values_get_nothing(seed, width):
    assert beside(torch.randn(ROWS, width, generator=torch.Generator().manual_seed(100 + seed)), 9) == (None, None)


def test_constants_get_nothing():
    assert beside(torch.zeros(ROWS, WIDTH), 9) == (None, None)


def test_an_element_is_traced_to_its_core_and_visit():
    assert SHARES.visit_of(19 * WIDTH + 5) == (3, 2)
