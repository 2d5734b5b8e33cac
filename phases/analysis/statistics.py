"""Measures an output against its expected values."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...core import dtypes
from ...core.statistics import FirstError, Statistics
from ...core.tolerance import RELATIVE_FLOOR, Tolerance, difference
from ...core.trial import Compared
from .scan import flat, scan
from .signature import read_pattern
from .spread import ErrorPositions
from .tiling import Tiling
from .totals import PIECE, Totals, in_ulp
from .values import Recogniser

_ROUNDING_ULP = 2  # the result and the reference may each have been rounded, and more than once
_JUST_BELOW = 1 - 1e-6  # the bound on the mean is strict, and the bound on an element is not


class _WrongElements:
    """What the wrong elements alone show."""

    def __init__(self, pair: Compared, tolerance: Tolerance, tiling: Tiling | None) -> None:
        self._dtype = pair.dtype
        self.tolerance, self.where = tolerance, ErrorPositions(pair.actual.shape, tiling)
        self.nan = self.inf = 0
        self.wrote_non_finite = False
        self.max_ulp = self._needed_rtol = self._needed_atol = 0.0

    @property
    def count(self) -> int:
        return self.where.runs.members

    def add(self, indices: np.ndarray, got: np.ndarray, want: np.ndarray) -> None:
        self.where.add(indices)
        self.nan += int(np.isnan(got).sum())
        self.inf += int(np.isinf(got).sum())
        non_finite = indices[~np.isfinite(got)]
        if self.where.tiling:  # an element that no store covers holds poison, which the kernel did not write
            non_finite = non_finite[self.where.tiling.store_of(non_finite) >= 0]
        if len(non_finite):
            self.wrote_non_finite = True

        error, size = difference(got, want), np.abs(want.astype(np.float64))
        if not np.isfinite(error).all():
            self.max_ulp = self._needed_rtol = self._needed_atol = math.inf
            return
        self._needed_rtol = max(self._needed_rtol, float(((error - self.tolerance.atol) / size).max()))
        self._needed_atol = max(self._needed_atol, float((error - self.tolerance.rtol * size).max()))
        if self._dtype in dtypes.FLOATS:
            ulp = in_ulp(error, size, dtypes.spacing(self._dtype), out=np.empty_like(size))
            self.max_ulp = max(self.max_ulp, float(ulp.max()))

    def passing_tolerances(self) -> list[dict[str, float]]:
        """Returns tolerances with one bound raised just far enough, and the other as it was."""
        bounds = []
        if self._dtype in dtypes.FLOATS:
            bounds.append((self._needed_rtol, self.tolerance.atol))
        bounds.append((self.tolerance.rtol, self._needed_atol))
        return [
            {"rtol": _rounded_up(rtol), "atol": _rounded_up(atol)}
            for rtol, atol in bounds
            if math.isfinite(rtol + atol)
        ]


def _rounded_up(number: float) -> float:
    """Rounds up to two digits."""
    if number <= 0:
        return 0.0
    rounded = float(f"{number:.1e}")
    if rounded >= number:
        return rounded
    last_digit = 10 ** (math.floor(math.log10(number)) - 1)
    return float(f"{rounded + last_digit:.1e}")


def measure(pair: Compared, tiling: Tiling | None = None, inputs: Mapping[str, np.ndarray] | None = None) -> Statistics:
    """Returns the error figures and, if any element is wrong, where those lie and what their values are."""
    pair = replace(pair, tolerance=pair.tolerance.scaled_to(pair.expected))
    totals, wrong = _find_wrong_elements(pair, tiling)
    figures = _figures(pair, totals, wrong)
    if not wrong.count:
        return figures
    where = wrong.where
    figures.rounding_only = pair.dtype in dtypes.FLOATS and wrong.max_ulp <= _ROUNDING_ULP
    figures.passing_tolerances = wrong.passing_tolerances()
    figures.period, figures.spread = where.runs.period(), where.spread()
    figures.first_error = _first_error(int(where.runs.starts[0]), pair, tiling)
    if not figures.rounding_only:
        figures.values = Recogniser(pair, where).recognise(inputs or {})
    typical = math.sqrt(totals.actual_squares / max(totals.finite, 1))
    figures.signature = read_pattern(figures, where, typical, wrong.wrote_non_finite)
    return figures


def _find_wrong_elements(pair: Compared, tiling: Tiling | None) -> tuple[Totals, _WrongElements]:
    tolerance, bound = pair.tolerance, pair.tolerance.mean_rtol
    wrong = _WrongElements(pair, replace(tolerance, mean_rtol=None), tiling)
    totals = scan(pair.actual, pair.expected, pair.dtype, wrong.tolerance, wrong.add)
    if bound and not wrong.count and _reaches_mean(pair, totals, bound):
        # No one element is too far off, so those that push the mean over are the wrong ones.
        tighter = Tolerance(
            rtol=bound * _JUST_BELOW,
            atol=tolerance.mean_atol + bound * tolerance.floor * _JUST_BELOW,
            overflow=tolerance.overflow,
        )
        wrong = _WrongElements(pair, tighter, tiling)
        scan(pair.actual, pair.expected, pair.dtype, tighter, wrong.add)
    return totals, wrong


def _reaches_mean(pair: Compared, totals: Totals, bound: float) -> bool:
    """Tells whether the mean of the errors that the standard counts is at its bound."""
    size = pair.actual.size
    if not size:
        return False
    # The mean that the scan found is never less than the one that counts, unless the floor was lowered.
    if pair.tolerance.floor == RELATIVE_FLOOR and totals.sum_rel / size < bound:
        return False
    actual, expected = flat(pair.actual), flat(pair.expected)
    total = 0.0
    for start in range(0, size, PIECE):
        piece = slice(start, start + PIECE)
        errors = pair.tolerance.counted_errors(dtypes.comparable(actual[piece]), dtypes.comparable(expected[piece]))
        total += float(errors.sum())
    return total / size >= bound


def _figures(pair: Compared, totals: Totals, wrong: _WrongElements) -> Statistics:
    count = max(totals.finite, 1)
    figures = Statistics(
        output=pair.name,
        shape=pair.actual.shape,
        dtype=pair.dtype,
        expected_dtype=pair.expected_dtype,
        elements=pair.actual.size,
        mismatches=wrong.count,
        max_abs_err=totals.max_abs,
        mean_abs_err=totals.sum_abs / count,
        max_rel_err=totals.max_rel,
        mean_rel_err=totals.sum_rel / count,
        cosine=totals.cosine,
        max_ulp=totals.max_ulp if totals.finite and pair.dtype in dtypes.FLOATS else None,
        nan=wrong.nan,
        inf=wrong.inf,
        tolerance=pair.tolerance.description,
        all_zero=not totals.any_nonzero,
    )
    if wrong.count and not totals.finite:  # with nothing finite to compare, zero error would be a lie
        figures.max_abs_err = figures.mean_abs_err = figures.max_rel_err = figures.mean_rel_err = math.nan
    return figures


def _first_error(index: int, pair: Compared, tiling: Tiling | None) -> FirstError:
    def element(side: np.ndarray) -> float:
        return dtypes.comparable(flat(side)[index : index + 1]).item()

    coord = tuple(int(position) for position in np.unravel_index(index, pair.actual.shape))
    error = FirstError(index, coord, element(pair.actual), element(pair.expected))
    if tiling:
        tiling.place(error)
    return error
