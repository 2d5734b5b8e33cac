"""The fast arithmetic of float16 against plain float64, on any bits, with any tolerance and any number of threads."""

import numpy as np
import pytest
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.phases.analysis import scan as scanning
from ascend_precision.phases.analysis.halves import HalfMeter

SPECIAL = np.array([0.0, -0.0, 2.0**-24, -(2.0**-24), 2.0**-14, 65504, -65504, np.inf, -np.inf, np.nan], np.float16)
BOUNDS = [(1e-3, 1e-5), (1e-2, 6e-8), (2.0**-10, 0), (0, 1e-2), (1e-4, 1e-3), (0.5, 1e-9), (0, 0)]


@pytest.fixture
def short_pieces(monkeypatch):
    """Makes small arrays span several pieces, and their doubtful elements several batches."""
    monkeypatch.setattr(HalfMeter, "piece", 1024)
    monkeypatch.setattr(scanning, "_BATCH", 700)


def drawn(seed, size):
    """Returns a pair whose kind of values, and whose shares of near, far and special ones, depend on the seed."""
    generator = np.random.default_rng(seed)

    def some():
        return generator.random(size) < generator.choice([0, 0.001, 0.02, 0.7])

    def any_bits():
        return generator.integers(0, 1 << 16, size, np.uint16).view(np.float16)

    expected = generator.normal(size=size, scale=generator.choice([1e-6, 1e-3, 1, 8000])).astype(np.float16)
    for values in (any_bits(), generator.choice(SPECIAL, size)):
        expected = np.where(some(), values, expected)
    actual = expected
    near = (expected.view(np.int16) + generator.integers(-3, 4, size, np.int16)).view(np.float16)
    for values in (near, any_bits(), generator.choice(SPECIAL, size)):
        actual = np.where(some(), values, actual)
    return actual, expected


def scanned(actual, expected, rtol, atol):
    wrong = []

    def on_wrong(indices, got, want):
        np.testing.assert_array_equal(got, actual.flat[indices])
        np.testing.assert_array_equal(want, expected.flat[indices])
        wrong.extend(indices.tolist())

    return scanning.scan(actual, expected, "float16", Tolerance(rtol, atol), on_wrong), wrong


def check_against_float64(actual, expected, rtol, atol):
    totals, wrong = scanned(actual, expected, rtol, atol)
    with np.errstate(invalid="ignore"):
        got, want = actual.astype(np.float64).ravel(), expected.astype(np.float64).ravel()
        assert wrong == np.flatnonzero(~np.isclose(got, want, rtol, atol, equal_nan=True)).tolist()
    assert totals.any_nonzero == (got != 0).any()
    finite = np.isfinite(got) & np.isfinite(want)
    got, want = got[finite], want[finite]
    assert totals.finite == len(got)
    error = np.abs(got - want)
    relative = error / (np.abs(want) + 1e-7)
    ulp = error / 2.0 ** (np.floor(np.log2(np.maximum(np.abs(want), 2.0**-14))) - 10)
    maxima = [values.max(initial=0) for values in (error, relative, ulp)]
    assert [totals.max_abs, totals.max_rel, totals.max_ulp] == pytest.approx(maxima, rel=3e-7, abs=0)
    sums = [totals.sum_abs, totals.sum_rel, totals.actual_squares, totals.expected_squares, totals.error_squares]
    assert sums == pytest.approx(
        [values.sum() for values in (error, relative, got**2, want**2, error**2)], rel=1e-5, abs=0
    )
    assert totals.products == pytest.approx((got * want).sum(), abs=1e-5 * np.sqrt((got**2).sum() * (want**2).sum()))


@pytest.mark.usefixtures("short_pieces")
@pytest.mark.parametrize(("rtol", "atol"), BOUNDS)
def test_random_pairs_agree_with_float64(rtol, atol):
    for seed in range(60):
        check_against_float64(*drawn(seed, size=[1, 511, 1024, 3000, 17001][seed % 5]), rtol, atol)


@pytest.mark.parametrize("steps", [-2, -1, 0, 1, 2, 1 << 15])
def test_every_value_against_its_neighbour_and_its_negative(steps):
    bits = np.arange(1 << 16)
    actual, expected = (side.astype(np.uint16).view(np.float16) for side in (bits + steps, bits))
    check_against_float64(actual, expected, 1e-3, 1e-5)


def test_every_pair_of_special_values():
    for got in SPECIAL:
        for want in SPECIAL:
            check_against_float64(np.array([got]), np.array([want]), 1e-3, 0)


def test_the_most_ulp_may_be_those_of_a_right_element():
    expected = np.ones(100, np.float16)
    actual = expected.copy()
    actual[3] = 1 + 11 * 2.0**-10
    expected[7], actual[7] = 2 - 2.0**-10, 2 - 19 * 2.0**-10
    totals, wrong = scanned(actual, expected, 1e-2, 1e-5)
    assert (wrong, totals.max_ulp) == ([3], 18)


def test_pieces_of_the_full_length():
    check_against_float64(*drawn(3, size=HalfMeter.piece + 777), 1e-3, 1e-5)


@pytest.mark.usefixtures("short_pieces")
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_number_of_threads_changes_no_bit(monkeypatch, order):
    actual, expected = (side.reshape(300, 333, order=order) for side in drawn(3, size=300 * 333))
    results = []
    for processors in (1, 2, 3, 4):
        monkeypatch.setattr("os.sched_getaffinity", lambda _, count=processors: set(range(count)))
        results.append(scanned(actual, expected, 1e-3, 1e-5))
    assert all(result == results[0] for result in results)
    check_against_float64(actual, expected, 1e-3, 1e-5)
