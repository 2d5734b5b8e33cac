"""Measures an output against its expected values."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...core import dtypes
from ...core.statistics import FirstError, Statistics
from ...core.tolerance import RELATIVE_FLOOR, Tolerance, difference
from ...core.trial import Compared
from .scan import PIECE, Totals, flat, in_ulp, scan
from .signature import read_pattern
from .spread import Whereabouts
from .tiling import Tiling
from .values import Recogniser

_ROUNDING_ULP = 2


class _Errors:
    """What the wrong elements alone show."""

    def __init__(self, pair: Compared, tolerance: Tolerance, tiling: Tiling | None) -> None:
        self._actual, self._expected, self._dtype = flat(pair.actual), flat(pair.expected), pair.dtype
        self.tolerance, self.where = tolerance, Whereabouts(pair.actual.shape, tiling)
        self.nan = self.inf = 0
        self.wrote_non_finite = False
        self.max_ulp = self.needed_rtol = self.needed_atol = 0.0

    def add(self, indices: np.ndarray) -> None:
        self.where.add(indices)
        got, want = dtypes.comparable(self._actual[indices]), dtypes.comparable(self._expected[indices])
        self.nan, self.inf = self.nan + int(np.isnan(got).sum()), self.inf + int(np.isinf(got).sum())
        spoiled, tiling = indices[~np.isfinite(got)], self.where.tiling
        self.wrote_non_finite |= bool((tiling.store_of(spoiled) >= 0).any() if tiling else len(spoiled))
        error, size = difference(got, want), np.abs(want.astype(np.float64))
        if not np.isfinite(error).all():
            self.max_ulp = self.needed_rtol = self.needed_atol = math.inf
            return
        self.needed_rtol = max(self.needed_rtol, float(((error - self.tolerance.atol) / size).max()))
        self.needed_atol = max(self.needed_atol, float((error - self.tolerance.rtol * size).max()))
        if self._dtype in dtypes.FLOATS:
            ulp = in_ulp(error, size, dtypes.spacing(self._dtype), np.empty_like(size))
            self.max_ulp = max(self.max_ulp, float(ulp.max()))

    def passing_tolerances(self) -> list[dict[str, float]]:
        """With one bound raised just far enough, and the other as it was."""
        rtol, atol = self.tolerance.rtol, self.tolerance.atol
        pairs = [(self.needed_rtol, atol)] * (self._dtype in dtypes.FLOATS) + [(rtol, self.needed_atol)]
        return [{"rtol": _rounded_up(r), "atol": _rounded_up(a)} for r, a in pairs if math.isfinite(r + a)]


def _rounded_up(number: float) -> float:
    if number <= 0:
        return 0.0
    rounded = float(f"{number:.1e}")
    return rounded if rounded >= number else float(f"{rounded + 10 ** (math.floor(math.log10(number)) - 1):.1e}")


def measure(pair: Compared, tiling: Tiling | None = None, inputs: Mapping[str, np.ndarray] | None = None) -> Statistics:
    """The two sides have one shape."""
    pair = replace(pair, tolerance=pair.tolerance.scaled_to(pair.expected))
    tolerance, bound = pair.tolerance, pair.tolerance.mean_rtol
    errors = _Errors(pair, replace(tolerance, mean_rtol=None), tiling)
    totals = scan(pair.actual, pair.expected, pair.dtype, errors.tolerance, errors.add)
    if bound and not errors.where.runs.count and _reaches_mean(pair, totals, bound):
        # No one element is too far off, so those that push the mean over are the wrong ones.
        rtol, atol = bound * (1 - 1e-6), tolerance.mean_atol + bound * tolerance.floor * (1 - 1e-6)
        errors = _Errors(pair, Tolerance(rtol, atol, overflow=tolerance.overflow), tiling)
        scan(pair.actual, pair.expected, pair.dtype, errors.tolerance, errors.add)
    figures = _figures(pair, totals, errors)
    if figures.mismatches:
        where = errors.where
        figures.rounding_only = pair.dtype in dtypes.FLOATS and errors.max_ulp <= _ROUNDING_ULP
        figures.passing_tolerances = errors.passing_tolerances()
        figures.period, figures.spread = where.runs.period(), where.spread()
        figures.first_error = _first_error(int(where.runs.starts[0]), pair, tiling)
        if not figures.rounding_only:
            recogniser = Recogniser(pair.actual, pair.expected, pair.dtype, pair.tolerance, where)
            figures.values = recogniser.recognise(inputs or {})
        typical = math.sqrt(totals.actual_squares / max(totals.finite, 1))
        figures.signature = read_pattern(figures, where, typical, errors.wrote_non_finite)
    return figures


def _reaches_mean(pair: Compared, totals: Totals, bound: float) -> bool:
    """The mean that the scan found is never less than the one that counts, unless the floor was lowered."""
    size = pair.actual.size
    if not size or (pair.tolerance.floor == RELATIVE_FLOOR and totals.sum_rel / size < bound):
        return False
    total, sides = 0.0, (flat(pair.actual), flat(pair.expected))
    for start in range(0, size, PIECE):
        got, want = (dtypes.comparable(side[start : start + PIECE]) for side in sides)
        total += float(pair.tolerance.counted_errors(got, want).sum())
    return total / size >= bound


def _figures(pair: Compared, totals: Totals, errors: _Errors) -> Statistics:
    wrong = errors.where.runs.members
    # With nothing finite to compare, zero error would be a lie.
    count = totals.finite or (math.nan if wrong else 1)
    return Statistics(
        output=pair.name,
        shape=pair.actual.shape,
        dtype=pair.dtype,
        expected_dtype=pair.expected_dtype,
        elements=pair.actual.size,
        mismatches=wrong,
        max_abs_err=totals.max_abs + 0 * count,
        mean_abs_err=totals.sum_abs / count,
        max_rel_err=totals.max_rel + 0 * count,
        mean_rel_err=totals.sum_rel / count,
        cosine=totals.cosine,
        max_ulp=totals.max_ulp if totals.finite and pair.dtype in dtypes.FLOATS else None,
        nan=errors.nan,
        inf=errors.inf,
        tolerance=str(pair.tolerance),
        all_zero=not totals.any_nonzero,
    )


def _first_error(index: int, pair: Compared, tiling: Tiling | None) -> FirstError:
    coord = tuple(int(position) for position in np.unravel_index(index, pair.actual.shape))
    got, want = (dtypes.comparable(flat(side)[index : index + 1]).item() for side in (pair.actual, pair.expected))
    error = FirstError(index, coord, got, want)
    if tiling:
        tiling.place(error)
    return error
