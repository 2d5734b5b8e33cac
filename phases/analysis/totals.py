"""The sums and maxima of the errors, and the arithmetic that finds them in float64, for any type."""

import math
from dataclasses import dataclass

import numpy as np

from ...core import dtypes
from ...core.tolerance import RELATIVE_FLOOR, Tolerance, difference

# A piece and its temporaries stay in the processor's second-level cache.
PIECE = 1 << 16
# The quick test may round in float32, so it lets only those elements through that are clearly within the tolerance.
CLEARLY_WITHIN = 0.99


@dataclass
class Totals:
    """Sums and maxima over the elements that are finite on both sides."""

    finite: int = 0
    max_abs: float = 0.0
    sum_abs: float = 0.0
    max_rel: float = 0.0
    sum_rel: float = 0.0
    max_ulp: float = 0.0
    actual_squares: float = 0.0
    expected_squares: float = 0.0
    error_squares: float = 0.0
    products: float = 0.0
    any_nonzero: bool = False

    def add(self, other: "Totals") -> None:
        """Adds the totals of further elements."""
        self.finite += other.finite
        self.max_abs = max(self.max_abs, other.max_abs)
        self.sum_abs += other.sum_abs
        self.max_rel = max(self.max_rel, other.max_rel)
        self.sum_rel += other.sum_rel
        self.max_ulp = max(self.max_ulp, other.max_ulp)
        self.actual_squares += other.actual_squares
        self.expected_squares += other.expected_squares
        self.error_squares += other.error_squares
        self.products += other.products
        self.any_nonzero |= other.any_nonzero

    @property
    def has_alike_lengths(self) -> bool:
        """Whether neither side, as a vector, is twice as long as the other."""
        actual, expected = math.sqrt(self.actual_squares), math.sqrt(self.expected_squares)
        return bool(expected) and 0.5 < actual / expected < 2

    @property
    def cosine(self) -> float:
        """The cosine of the angle between the two sides. Two sides that are all zero have a cosine of 1."""
        actual, expected = math.sqrt(self.actual_squares), math.sqrt(self.expected_squares)
        if not actual * expected:
            return 1.0 if self.finite and not self.max_abs else 0.0
        if self.has_alike_lengths:
            # The law of cosines keeps the digits of a cosine near 1. It cancels if one side is far longer.
            gap = actual - expected
            cosine = 1 - (self.error_squares - gap * gap) / (2 * actual * expected)
        else:
            cosine = self.products / (actual * expected)
        return float(np.clip(cosine, -1, 1))


class Float64Meter:
    """Does the arithmetic of each piece in the same few buffers, since allocating them would cost more than that."""

    piece = PIECE

    def __init__(self, dtype: str, tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self._spacing = dtypes.spacing(dtype) if dtype in dtypes.FLOATS else None
        self._work = np.empty((4, self.piece))

    def measure(self, got: np.ndarray, want: np.ndarray) -> tuple[Totals, np.ndarray]:
        """Returns a piece's totals and its doubtful elements: the wrong ones, and those too near the bound to tell."""
        actual, expected, error, spare = self._work[:, : len(got)]
        actual[:], expected[:] = got, want
        if any(side.dtype.kind in "iu" and side.itemsize == 8 for side in (got, want)):  # float64 has rounded those
            error[:] = difference(dtypes.comparable(got), dtypes.comparable(want))
        else:
            np.abs(np.subtract(actual, expected, out=error), out=error)
        is_doubtful = error > clear_bounds(np.abs(expected, out=spare), self._tolerance, out=spare)
        if math.isfinite(largest := float(error.max())):
            totals = self._totals(actual, expected, error, spare, largest)
        else:
            is_doubtful |= ~np.isfinite(error)
            finite = np.isfinite(actual) & np.isfinite(expected)
            largest = float(error[finite].max(initial=0))
            totals = self._totals(actual[finite], expected[finite], error[finite], spare[finite], largest)
        totals.any_nonzero = bool(totals.actual_squares or actual.any())
        return totals, np.flatnonzero(is_doubtful)

    def _totals(
        self, actual: np.ndarray, expected: np.ndarray, error: np.ndarray, spare: np.ndarray, largest: float
    ) -> Totals:
        """Returns the totals of finite elements. It overwrites `expected` and `spare`."""
        totals = Totals(
            finite=len(actual),
            actual_squares=_dot(actual, actual),
            expected_squares=_dot(expected, expected),
            products=_dot(actual, expected),
        )
        if not largest:
            return totals
        size = np.abs(expected, out=expected)
        totals.max_abs = largest
        totals.sum_abs = float(np.einsum("i->", error))
        totals.error_squares = _dot(error, error)
        np.divide(error, np.add(size, RELATIVE_FLOOR, out=spare), out=spare)
        totals.max_rel = float(spare.max())
        totals.sum_rel = float(np.einsum("i->", spare))
        if self._spacing:
            totals.max_ulp = float(in_ulp(error, size, self._spacing, spare).max())
        return totals


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """Returns the dot product, and not through BLAS, which would wake its threads for each piece."""
    return float(np.einsum("i,i->", first, second))


def clear_bounds(size: np.ndarray, tolerance: Tolerance, out: np.ndarray) -> np.ndarray:
    """Writes into `out` the errors that are clearly within the tolerance, for expected values of magnitude `size`."""
    np.multiply(size, CLEARLY_WITHIN * tolerance.rtol, out=out)
    out += CLEARLY_WITHIN * tolerance.atol
    return out


def in_ulp(error: np.ndarray, size: np.ndarray, spacing: tuple[float, float], out: np.ndarray) -> np.ndarray:
    """Writes the errors into `out` in ULP of the expected values, whose magnitude is `size`."""
    epsilon, smallest_normal = spacing
    fields = out.view(f"i{out.itemsize}")
    np.maximum(size, smallest_normal, out=out)
    # Infinity has just the exponent's bits set, and a float without its fraction is the power of two below it.
    fields &= np.array(np.inf, out.dtype).view(fields.dtype)
    np.divide(error, out, out=out)
    out *= 1 / epsilon
    return out
