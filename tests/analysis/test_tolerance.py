"""A comparison never passes a wrong result."""

import numpy as np
import pytest
from ascend_precision.core.tolerance import Tolerance

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize("tolerance", [Tolerance(), Tolerance(1, 1e30), Tolerance.standard("float16")])
def test_nan_and_infinity_match_only_themselves(tolerance):
    actual, expected = np.array([[NAN, 1], [1, NAN], [INF, -INF], [INF, 1], [1, INF], [NAN, NAN], [INF, INF]]).T
    assert tolerance.mismatches(actual, expected).tolist() == [True] * 5 + [False] * 2


def test_large_integers_compare_exactly():
    assert Tolerance.standard("int64").mismatches(np.array([2**62 + 1]), np.array([2**62])).all()


def test_it_agrees_with_numpy():
    generator = np.random.default_rng(0)
    expected = generator.normal(size=1000)
    actual = expected + generator.normal(scale=1e-3, size=1000)
    assert np.array_equal(Tolerance(1e-3, 2e-4).mismatches(actual, expected), ~np.isclose(actual, expected, 1e-3, 2e-4))


def test_the_vendors_standard_bounds_both_the_mean_and_the_maximum():
    standard, expected, bound = Tolerance.standard("float16"), np.ones(100), 2.0**-10
    one_off = np.where(np.arange(100) == 0, bound, 0)
    assert not standard.mismatches(expected + 9 * one_off, expected).any()
    assert standard.mismatches(expected + 11 * one_off, expected).sum() == 1
    assert standard.mismatches(expected + 2 * bound, expected).all()
