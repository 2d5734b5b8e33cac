"""Tolerances that stand in for a test's own, where that is not known."""

import numpy as np

from ....core.tolerance import STANDARD, Tolerance

_LARGEST_OVER_MEAN = 10  # as in the vendor's standard, which bounds the mean error and the largest


def beyond_rounding(dtype: str, expected: np.ndarray) -> Tolerance:
    """Returns a tolerance that any right result of this type meets."""
    if dtype not in STANDARD:
        return Tolerance()
    finite = expected[np.isfinite(expected)]
    mean_size = float(np.abs(finite).mean()) if len(finite) else 0.0
    rtol = _LARGEST_OVER_MEAN * STANDARD[dtype]
    return Tolerance(rtol=rtol, atol=rtol * mean_size)


def sifting_tolerance(dtype: str, actual: np.ndarray, expected: np.ndarray, has_passed: bool) -> Tolerance:
    """Returns the loosest tolerance that still sees this failure. Trials only sift, and the test has the last word."""
    if dtype not in STANDARD:
        return Tolerance()
    loose = beyond_rounding(dtype, expected)
    if has_passed or loose.mismatches(actual, expected).any():
        return loose
    return Tolerance.standard(dtype)
