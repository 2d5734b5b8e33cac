"""Measures one comparison of a test, for the table of cases."""

import math

import numpy as np

from ....core.statistics import ErrorFigures
from ....core.tolerance import RELATIVE_FLOOR, difference

_PIECE = 1 << 14  # elements whose arrays in float64 stay in the processor's cache


def error_figures(actual: np.ndarray, expected: np.ndarray) -> ErrorFigures:
    """Returns the figures of two flat arrays, over the elements that are finite in both."""
    finite = non_finite = 0
    max_abs = sum_abs = max_rel = sum_rel = 0.0
    for start in range(0, len(actual), _PIECE):
        got, wanted = actual[start : start + _PIECE], expected[start : start + _PIECE]
        errors = difference(got, wanted)
        if not (is_finite := np.isfinite(errors)).all():
            non_finite += int((~is_finite & (got != wanted) & ((got == got) | (wanted == wanted))).sum())
            errors, wanted = errors[is_finite], wanted[is_finite]
        relative = errors / (np.abs(wanted, dtype=np.float64) + RELATIVE_FLOOR)
        finite += len(errors)
        max_abs, sum_abs = max(max_abs, errors.max(initial=0)), sum_abs + errors.sum()
        max_rel, sum_rel = max(max_rel, relative.max(initial=0)), sum_rel + relative.sum()
    if non_finite and not finite:  # with nothing finite to compare, zero error would be a lie
        return ErrorFigures(math.nan, math.nan, math.nan, math.nan, non_finite)
    count = max(finite, 1)
    return ErrorFigures(float(max_abs), float(sum_abs / count), float(max_rel), float(sum_rel / count), non_finite)
