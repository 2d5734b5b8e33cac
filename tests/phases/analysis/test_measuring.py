"""The statistics against plain numpy, and the patterns and values that errors made on purpose should show."""

import ml_dtypes
import numpy as np
import pytest
import torch
from ascend_precision.core import dtypes
from ascend_precision.core.signature import Mark
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trial import Compared
from ascend_precision.phases.analysis.statistics import measure
from ascend_precision.phases.analysis.tiling import Lengths


def measured(actual, expected, tolerance=None, lengths=None, inputs=None):
    dtype = actual.dtype.name
    pair = Compared(None, actual, expected, dtype, expected.dtype.name, tolerance or Tolerance.standard(dtype))
    return measure(pair, (lengths or Lengths()).tiling(pair), inputs)


def normal(*shape, dtype="float32"):
    return np.random.default_rng(0).normal(size=shape).astype(dtypes.numpy_type(dtype))


@pytest.mark.parametrize("dtype", dtypes.FLOATS)
def test_figures_agree_with_numpy(dtype):
    expected = normal(3, 40001, dtype=dtype)
    noise = np.random.default_rng(1).normal(size=expected.shape) * (np.arange(40001) % 7 == 0)
    actual = (expected.astype(float) + noise).astype(expected.dtype)
    actual[1, 5] = np.nan
    a, b = (np.delete(side.astype(float).ravel(), 40006) for side in (actual, expected))
    error, figures = np.abs(a - b), measured(actual, expected, Tolerance(1e-2, 1e-3))
    wrong = ~np.isclose(actual.astype(float), expected.astype(float), 1e-2, 1e-3)
    assert (figures.mismatches, figures.nan, figures.first_error.index) == (wrong.sum(), 1, wrong.argmax())
    assert (figures.max_abs_err, figures.mean_abs_err) == pytest.approx((error.max(), error.mean()), rel=1e-4)
    relative = error / (np.abs(b) + 1e-7)
    assert (figures.max_rel_err, figures.mean_rel_err) == pytest.approx((relative.max(), relative.mean()), rel=1e-4)
    assert figures.cosine == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-5)
    assert figures.spread.runs == np.count_nonzero(np.diff(wrong.ravel().astype(int), prepend=0) == 1)
    assert figures.spread.columns.count == wrong.any(axis=0).sum()


def test_every_half_value_is_read_exactly():
    values = np.arange(65536, dtype=np.uint16).view(np.float16)
    finite = values[np.isfinite(values)]
    figures = measured(finite, np.zeros_like(finite))
    assert (figures.max_abs_err, figures.mismatches) == (65504, len(finite) - 4)  # two zeros, and a step from each
    assert figures.mean_abs_err == pytest.approx(np.abs(finite.astype(float)).mean(), rel=1e-5)
    assert measured(values, values.copy()).mismatches == 0


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float8_e5m2"])
def test_it_never_passes_what_peer_tools_do(dtype):
    expected = normal(4096, dtype=dtype)
    expected[7] = -np.inf
    flipped, tail = expected.copy(), expected.copy()
    flipped[7], tail[-16:] = np.inf, 0
    assert measured(np.full_like(expected, np.nan), expected).mismatches == 4096
    assert measured(flipped, expected).mismatches == 1
    assert (measured(tail, expected).mismatches, measured(tail, expected).signature) == (16, [Mark.TAIL_ONLY])


@pytest.mark.parametrize("other", [np.int64, np.uint64, np.float64])
@pytest.mark.parametrize("tolerance", [None, Tolerance(0, 0.5)])
def test_int64_is_exact_against_any_type(other, tolerance):
    figures = measured(np.array([2**62 + 1, 5]), np.array([2**62, 5], other), tolerance)
    assert (figures.mismatches, figures.max_abs_err, figures.first_error.actual) == (1, 1, 2**62 + 1)


def test_booleans():
    assert measured(np.array([True, False, True]), np.array([True, True, True])).first_error.index == 1


def test_the_standard_bounds_the_mean_too():
    expected = np.ones(1000, np.float32)
    assert measured(expected * np.float32(1 + 2**-12), expected).mismatches == 1000
    assert measured(expected * np.float32(1 + 2**-14), expected).mismatches == 0


def test_rounding_is_told_from_a_miscompute_and_the_offered_tolerances_pass():
    expected = normal(5000, dtype="float16")
    near = np.nextafter(expected, np.float16(np.inf))
    figures = measured(near, expected, Tolerance(1e-5, 1e-8))
    assert (figures.rounding_only, figures.max_ulp, len(figures.passing_tolerances)) == (True, 1, 2)
    for bounds in figures.passing_tolerances:
        assert torch.allclose(torch.tensor(near).double(), torch.tensor(expected).double(), **bounds)
        assert measured(near, expected, Tolerance(**{key: 0.8 * x for key, x in bounds.items()})).mismatches
    near[9] += np.float16(0.5)
    assert not measured(near, expected, Tolerance(1e-5, 1e-8)).rounding_only


def _with(values, where, new):
    changed = values.copy()
    changed.reshape(-1)[where] = new
    return changed


E = normal(24, 512)
FLAT = E.ravel()
VALUES = [
    ("shifted", 3, np.roll(E, -3)),
    ("shifted", -16, _with(E, slice(1024, None), FLAT[1008:-16])),
    ("repeated", -2048, _with(E, slice(2048, 4096), FLAT[:2048])),
    ("repeated", -512, np.tile(E[0], (24, 1))),
    ("misplaced", None, E[::-1].copy()),
    ("transposed", None, E.T.reshape(E.shape)),
    ("scaled", 0.5, E / 2),
    ("offset", 1, E + 1),
    ("negated", None, -E),
    ("saturated", 2, E.clip(-2, 2)),
    ("saturated", 1.5, E.clip(None, 1.5)),
    ("narrowed", None, E.astype(np.float16).astype(np.float32)),
    ("narrowed", None, E.astype(ml_dtypes.bfloat16).astype(np.float32)),
    ("narrowed", None, np.trunc(E)),
    ("zero", None, _with(E, slice(-100, None), 0)),
    ("constant", 7, _with(E, slice(100, 200), 7)),
    ("unchanged", None, _with(E, slice(100, 200), np.exp(FLAT[100:200]))),
]


@pytest.mark.parametrize(("kind", "amount", "actual"), VALUES, ids=[entry[0] for entry in VALUES])
def test_the_wrong_values_are_recognised(kind, amount, actual):
    values = measured(actual, E, inputs={"x": np.exp(FLAT)}).values
    assert values.kind == kind
    assert amount is None or values.amount == pytest.approx(amount, rel=1e-4)


def test_the_narrower_type_is_named_and_integers_wrap():
    assert "bfloat16" in str(measured(E.astype(ml_dtypes.bfloat16).astype(np.float32), E).values.message)
    whole = np.arange(0, 10**6, 997)
    assert "16 bits" in str(measured(whole.astype(np.int16).astype(np.int64), whole).values.message)


@pytest.mark.parametrize("seed", range(8))
def test_unrelated_values_get_no_explanation(seed):
    generator = np.random.default_rng(seed)
    where = slice(700, 700 + 3**seed)
    noisy = _with(E, where, FLAT[where] + generator.normal(size=3**seed) * 0.3 ** (seed % 3))
    assert measured(noisy, E).values is None


def test_errors_are_placed_by_given_lengths():
    actual = FLAT.copy()
    for core in range(6):
        actual[core * 2048 + 512 : core * 2048 + 1024] += 1
    figures = measured(actual, FLAT, lengths=Lengths(512, 2048))
    error, spread = figures.first_error, figures.spread
    assert (error.core, error.tile, error.gm_offset, error.bytes) == (0, 1, 512, 2048)
    assert (figures.period, figures.signature, spread.runs) == (2048, [Mark.TILE_PERIODIC], 6)
    assert (spread.tiles.count, spread.tiles.total, spread.tiles.ranges, spread.cores.count) == (6, 24, [(1, 1)], 6)
    assert measured(actual, FLAT).signature == [Mark.TILE_PERIODIC]


def test_rows_columns_and_the_map():
    actual = E.copy()
    actual[21:, 504:] = 9
    spread = measured(actual, E).spread
    assert (spread.rows.ranges, spread.columns.ranges) == ([(21, 23)], [(504, 511)])
    assert np.argwhere(np.array(spread.map.cells)).tolist() == [[7, 63]]


def test_a_run_that_crosses_many_pieces_is_one_run():
    expected = np.ones(1 << 20, np.float16)
    spread = measured(_with(expected, slice(5, -5), 3), expected).spread
    assert (spread.runs, spread.longest_run) == (1, (1 << 20) - 10)


@pytest.mark.parametrize(("dtype", "scale"), [("float32", 1e30), ("float32", 1e-30), ("float16", 1e4)])
def test_garbage_of_another_size_is_not_similar(dtype, scale):
    expected = normal(5000, dtype=dtype)
    actual = (np.random.default_rng(1).normal(size=5000) * scale).astype(dtype)
    a, b = actual.astype(float), expected.astype(float)
    assert measured(actual, expected).cosine == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-6)
