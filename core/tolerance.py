"""When two arrays count as equal."""

import math
from dataclasses import dataclass, replace

import numpy as np

from . import dtypes
from .messages import Message, say

# The vendor's open standard: the bound on the mean relative error. The maximum may be a multiple of it.
STANDARD = {
    "float16": 2.0**-10,
    "bfloat16": 2.0**-7,
    "float32": 2.0**-13,
    "float64": 2.0**-13,
    "float8_e4m3fn": 2.0**-3,
    "float8_e5m2": 2.0**-2,
}
MAXIMUM_PER_MEAN = 10
# The standard adds this to the expected value's size before it divides by it.
RELATIVE_FLOOR = 1e-7
# The standard's floor would hide any error in values that are all far below it, so it is at most this share of the
# largest. Data that reaches 1e-4 is judged just as the vendor does.
_FLOOR_SHARE = 1e-3
# From here on, a value rounds to infinity. float8_e4m3fn has none, and nothing is wider than float64.
_OVERFLOW = {
    "float16": 65520.0,
    "bfloat16": 2.0**128 - 2.0**119,
    "float32": 2.0**128 - 2.0**103,
    "float8_e5m2": 61440.0,
}
_PIECE = 1 << 16  # elements that are widened at a time, so that memory does not grow with the array
_CACHED_PIECE = 1 << 13  # elements whose few arrays in float64 fit in a core's own cache
# For fp8, ten times the bound is more than 1, and would pass a zero in place of any value.
_LOOSEST = 0.5


def _fits_float64(values: np.ndarray) -> bool:
    if values.dtype.kind in "iu":
        return values.itemsize < 8
    return values.itemsize < 16


def _in_one_type(actual: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Converts both sides to a type that holds them exactly.

    float64 would round a 64-bit integer. On x86-64 and aarch64, long double does not.
    """
    if not (_fits_float64(actual) and _fits_float64(expected)):
        return actual.astype(np.longdouble), expected.astype(np.longdouble)
    return actual.astype(np.float64), expected.astype(np.float64)


def difference(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Returns the absolute errors in float64. They are subtracted before anything is rounded."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.abs(np.subtract(*_in_one_type(actual, expected))).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Tolerance:
    """An element is right within `atol + rtol * |expected|`. With `mean_rtol`, the mean error is bounded too.

    A relative bound cannot be met below a type's smallest normal number, where its values are one fixed step apart.
    So the standard does not count half a step towards the mean, and allows any one element a whole step: a reference
    that was itself rounded may have gone the other way.
    """

    rtol: float = 0.0
    atol: float = 0.0
    mean_rtol: float | None = None
    mean_atol: float = 0.0  # of each element's error, so much does not count towards the mean
    floor: float = RELATIVE_FLOOR  # added to `|expected|` in the mean
    overflow: float | None = None  # an infinity is right for an expected value of its sign and at least this size

    @staticmethod
    def standard(dtype: str) -> "Tolerance":
        """Returns the vendor's standard for a type, which is exact equality for integers and booleans."""
        bound = STANDARD.get(dtype)
        if bound is None:
            return Tolerance()
        maximum = min(MAXIMUM_PER_MEAN * bound, _LOOSEST)
        subnormal_step = math.prod(dtypes.spacing(dtype))
        return Tolerance(
            rtol=maximum,
            atol=maximum * RELATIVE_FLOOR + subnormal_step,
            mean_rtol=bound,
            mean_atol=subnormal_step / 2,
            overflow=_OVERFLOW.get(dtype),
        )

    @property
    def is_exact(self) -> bool:
        return not (self.rtol or self.atol)

    @property
    def description(self) -> Message:
        if self.mean_rtol is not None:
            return say(
                "the vendor's standard (mean relative error < {mean:.2g}, maximum < {maximum:.2g})",
                mean=self.mean_rtol,
                maximum=self.rtol,
            )
        if self.is_exact:
            return say("exact equality")
        return say("rtol={rtol:g}, atol={atol:g}", rtol=self.rtol, atol=self.atol)

    def allowing(self, error: float) -> "Tolerance":
        """Returns this tolerance for values that may each have been moved by `error`, as in printing."""
        return replace(self, atol=self.atol + error, mean_atol=self.mean_atol + error)

    def scaled_to(self, expected: np.ndarray) -> "Tolerance":
        """Lowers the standard's floor for expected values that are all tiny."""
        if self.mean_rtol is None:
            return self
        largest = 0.0
        for start in range(0, expected.size, _PIECE):
            sizes = np.abs(expected.flat[start : start + _PIECE].astype(np.float64))
            largest = max(largest, float(sizes[np.isfinite(sizes)].max(initial=0)))
            if _FLOOR_SHARE * largest >= self.floor:
                return self
        floor = _FLOOR_SHARE * largest
        if not floor:
            return self
        return replace(self, atol=self.rtol * floor + 2 * self.mean_atol, floor=floor)

    def counted_errors(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Returns the relative errors whose mean is bounded, given that no element is wrong on its own."""
        with np.errstate(invalid="ignore", over="ignore"):
            error = np.maximum(difference(actual, expected) - self.mean_atol, 0)
            return np.where(np.isfinite(error), error / (np.abs(expected.astype(np.float64)) + self.floor), 0.0)

    def __str__(self) -> str:
        return str(self.description)

    def mismatches(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Marks the wrong elements. NaN matches only NaN, and an infinity only itself."""
        if actual.dtype.kind != expected.dtype.kind:
            actual, expected = _in_one_type(actual, expected)
        both_nan = (actual != actual) & (expected != expected)
        differs = np.asarray((actual != expected) & ~both_nan)
        if not differs.any() or self.is_exact:
            return differs
        scaled = self.scaled_to(expected)
        wrong = differs & ~scaled._within_bounds(actual, expected)
        if self.mean_rtol is None or wrong.any():
            return wrong
        relative = scaled.counted_errors(actual, expected)
        if relative.mean() >= self.mean_rtol:
            # No one element is too far off, so those that push the mean over are the wrong ones.
            return relative >= self.mean_rtol
        return wrong

    def _within_bounds(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Marks the elements whose own error is allowed. Piece by piece, the widened values stay in the cache."""
        actual, expected = np.broadcast_arrays(actual, expected)
        within = np.empty(actual.size, dtype=bool)
        all_got, all_wanted = actual.ravel(), expected.ravel()
        for start in range(0, actual.size, _CACHED_PIECE):
            piece = slice(start, start + _CACHED_PIECE)
            got, wanted = all_got[piece], all_wanted[piece]
            error, wide = difference(got, wanted), wanted.astype(np.float64)
            with np.errstate(invalid="ignore", over="ignore"):
                within[piece] = np.isfinite(error) & (error <= self.atol + self.rtol * np.abs(wide))
                if self.overflow is not None:
                    within[piece] |= np.isinf(got) & (wide * np.sign(got) >= self.overflow)
        return within.reshape(actual.shape)
