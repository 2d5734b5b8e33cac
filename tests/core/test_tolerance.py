"""A comparison never passes a wrong result."""

import ml_dtypes
import numpy as np
import pytest
from ascend_precision.core import dtypes
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trial import Compared
from ascend_precision.phases.analysis.statistics import measure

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


def wrong_elements(actual, expected, dtype):
    """Both judges must agree: that of the worker, and the one that reads in pieces."""
    standard = Tolerance.standard(dtype)
    count = standard.mismatches(dtypes.comparable(actual), dtypes.comparable(expected)).sum()
    assert measure(Compared(None, actual, expected, dtype, expected.dtype.name, standard)).mismatches == count
    return count


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float8_e4m3fn", "float8_e5m2"])
def test_a_correctly_rounded_result_meets_the_standard_at_any_size(dtype):
    kind = dtypes.numpy_type(dtype)
    smallest = float(ml_dtypes.finfo(kind).smallest_subnormal)
    values = np.random.default_rng(0).uniform(-1, 1, 500)
    for scale in (smallest / 4, smallest, 20 * smallest, 1, 400):
        assert wrong_elements((values * scale).astype(kind), values * scale, dtype) == 0


def test_an_infinity_is_right_only_where_the_type_overflows():
    expected = np.array([65520, -1e6, 65519, 1e6, NAN])
    actual = np.array([INF, -INF, INF, -INF, INF], np.float16)
    assert wrong_elements(actual[:2], expected[:2], "float16") == 0
    assert wrong_elements(actual, expected, "float16") == 3


def test_subnormal_results_that_are_not_the_nearest_fail():
    step = 2.0**-24
    expected = (np.arange(1000) % 20 + 1) * step
    assert wrong_elements((expected - step).astype(np.float16), expected, "float16") == 1000
    assert wrong_elements(np.zeros(1000, np.float16), expected, "float16") >= 950
    one_tie = np.where(np.arange(1000) == 7, expected + step, expected)
    assert wrong_elements(one_tie.astype(np.float16), expected.astype(np.float16), "float16") == 0


@pytest.mark.parametrize("scale", [1e-9, 1e-12, 1e-30])
def test_the_standard_scales_with_tiny_data(scale):
    expected = (np.linspace(1, 2, 100) * scale).astype(np.float32)
    assert wrong_elements(-expected, expected, "float32") == 100
    assert wrong_elements(expected * np.float32(1.0005), expected, "float32") == 100
    assert wrong_elements(np.nextafter(expected, np.float32(1)), expected, "float32") == 0


def test_a_tolerance_describes_itself():
    assert str(Tolerance().description) == "exact equality"
    assert str(Tolerance(1e-3, 0).description) == "rtol=0.001, atol=0"
    assert "mean relative error < 0.00098, maximum < 0.0098" in str(Tolerance.standard("float16").description)
