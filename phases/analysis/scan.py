"""One pass over two arrays, a piece at a time, so that memory does not grow with their size."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core import dtypes
from ...core.tolerance import RELATIVE_FLOOR, Tolerance, difference

# A piece and its temporaries stay in the processor's second-level cache.
PIECE = 1 << 16
_BATCH = 1 << 18  # doubtful elements that are judged exactly at once
# The quick test may round in float32, so it lets only those elements through that are clearly within the tolerance.
_CLEARLY_WITHIN = 0.99
_HALF_EXPONENT = 0x7C00  # all of these bits are set in a float16 infinity or NaN


def flat(array: np.ndarray) -> Any:
    """Returns something that can be indexed in row order, without a copy of the whole."""
    return np.asarray(array).reshape(-1) if array.flags.c_contiguous else array.flat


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

    @property
    def cosine(self) -> float:
        """The cosine of the angle between the two sides. Two sides that are all zero have a cosine of 1."""
        actual, expected = math.sqrt(self.actual_squares), math.sqrt(self.expected_squares)
        if not actual * expected:
            return 1.0 if self.finite and not self.max_abs else 0.0
        if 0.5 < actual / expected < 2:
            # The law of cosines keeps the digits of a cosine near 1. It cancels if one side is far longer.
            gap = actual - expected
            cosine = 1 - (self.error_squares - gap * gap) / (2 * actual * expected)
        else:
            cosine = self.products / (actual * expected)
        return float(np.clip(cosine, -1, 1))


def scan(
    actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance, on_wrong: Callable[[np.ndarray], None]
) -> Totals:
    """Hands the indices of the wrong elements to `on_wrong`, in order. `tolerance` has no bound on the mean."""
    got, want = flat(actual), flat(expected)
    scanner = _Scanner(dtype, tolerance, in_float32=actual.dtype == expected.dtype == np.float16)
    batch, held = [], 0
    with np.errstate(all="ignore"):
        for start in range(0, actual.size, PIECE):
            batch.append(start + scanner.doubtful(got[start : start + PIECE], want[start : start + PIECE]))
            held += len(batch[-1])
            if held >= _BATCH or start + PIECE >= actual.size:
                indices = np.concatenate(batch)
                wrong = tolerance.mismatches(dtypes.comparable(got[indices]), dtypes.comparable(want[indices]))
                if wrong.any():
                    on_wrong(indices[wrong])
                batch, held = [], 0
    return scanner.totals


class _Scanner:
    """Does the arithmetic of each piece in the same few buffers, since allocating them would cost more than that."""

    def __init__(self, dtype: str, tolerance: Tolerance, in_float32: bool) -> None:
        self.totals, self._tolerance = Totals(), tolerance
        self._spacing = dtypes.spacing(dtype) if dtype in dtypes.FLOATS else None
        self._work = np.empty((4, PIECE), np.float32 if in_float32 else np.float64)
        self._bits = np.empty(PIECE, np.uint16)

    def doubtful(self, got: np.ndarray, want: np.ndarray) -> np.ndarray:
        """Adds a piece to the totals. Returns all its wrong elements, and those too near the bound to tell quickly."""
        actual, expected, error, spare = self._work[:, : len(got)]
        self._widen(got, actual)
        self._widen(want, expected)
        if any(side.dtype.kind in "iu" and side.itemsize == 8 for side in (got, want)):  # float64 has rounded those
            error[:] = difference(dtypes.comparable(got), dtypes.comparable(want))
        else:
            np.abs(np.subtract(actual, expected, out=error), out=error)
        if not self.totals.any_nonzero:
            self.totals.any_nonzero = bool(actual.any())
        # `spare` is first the bound on each error, and then room for `_add`.
        np.multiply(np.abs(expected, out=spare), _CLEARLY_WITHIN * self._tolerance.rtol, out=spare)
        spare += _CLEARLY_WITHIN * self._tolerance.atol
        if math.isfinite(largest := float(error.max())):
            doubtful = np.flatnonzero(error > spare)
            self._add(actual, expected, error, spare, largest)
            return doubtful
        finite = np.isfinite(actual) & np.isfinite(expected)
        doubtful = np.flatnonzero((error > spare) | ~np.isfinite(error))
        if finite.any():
            self._add(actual[finite], expected[finite], error[finite], spare[finite], float(error[finite].max()))
        return doubtful

    def _add(
        self, actual: np.ndarray, expected: np.ndarray, error: np.ndarray, spare: np.ndarray, largest: float
    ) -> None:
        """Adds finite elements to the totals. It overwrites `expected` and `spare`."""
        totals = self.totals
        totals.finite += len(actual)
        totals.actual_squares += _dot(actual, actual)
        totals.expected_squares += _dot(expected, expected)
        totals.products += _dot(actual, expected)
        if not largest:
            return
        size = np.abs(expected, out=expected)
        totals.max_abs = max(totals.max_abs, largest)
        totals.sum_abs += float(np.einsum("i->", error))
        totals.error_squares += _dot(error, error)
        np.divide(error, np.add(size, RELATIVE_FLOOR, out=spare), out=spare)
        totals.max_rel = max(totals.max_rel, float(spare.max()))
        totals.sum_rel += float(np.einsum("i->", spare))
        if self._spacing:
            totals.max_ulp = max(totals.max_ulp, float(in_ulp(error, size, self._spacing, spare).max()))

    def _widen(self, values: np.ndarray, into: np.ndarray) -> None:
        """Copies values into a buffer of the working type.

        numpy converts float16 one element at a time. For finite values, it is as exact and much faster to move their
        bits to where float32 has them, and then to multiply by the difference of the two exponents' biases.
        """
        if into.dtype != np.float32 or not self._are_finite_halves(values):
            into[:] = values
            return
        wide = into.view(np.int32)
        wide[:] = values.view(np.int16)  # the sign is extended
        wide <<= 23 - 10  # the difference of the two fractions' bits
        wide &= ~0x70000000  # the copies of the sign in the exponent
        into *= np.float32(2.0 ** (127 - 15))

    def _are_finite_halves(self, values: np.ndarray) -> bool:
        exponents = np.bitwise_and(values.view(np.uint16), _HALF_EXPONENT, out=self._bits[: len(values)])
        return bool(exponents.max() != _HALF_EXPONENT)


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """Returns the dot product, and not through BLAS, which would wake its threads for each piece."""
    return float(np.einsum("i,i->", first, second))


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
