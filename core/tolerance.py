"""When two arrays count as equal."""

from dataclasses import dataclass

import numpy as np

# The vendor's open standard: the bound on the mean relative error. The maximum may be ten times as much.
STANDARD = {
    "float16": 2.0**-10,
    "bfloat16": 2.0**-7,
    "float32": 2.0**-13,
    "float64": 2.0**-13,
    "float8_e4m3fn": 2.0**-3,
    "float8_e5m2": 2.0**-2,
}
RELATIVE_FLOOR = 1e-7
# For fp8, ten times the bound is more than 1, and would pass a zero in place of any value.
_LOOSEST = 0.5


def _exactly_alike(actual: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """float64 would round a 64-bit integer. On x86-64 and aarch64, long double does not."""
    if any(side.itemsize >= (8 if side.dtype.kind in "iu" else 16) for side in (actual, expected)):
        return actual.astype(np.longdouble), expected.astype(np.longdouble)
    return actual.astype(np.float64), expected.astype(np.float64)


def difference(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.abs(np.subtract(*_exactly_alike(actual, expected))).astype(np.float64)


@dataclass(frozen=True)
class Tolerance:
    """An element is right within `atol + rtol * |expected|`. With `mean_rtol`, the mean error is bounded too."""

    rtol: float = 0.0
    atol: float = 0.0
    mean_rtol: float | None = None

    @staticmethod
    def standard(dtype: str) -> "Tolerance":
        bound = STANDARD.get(dtype)
        if bound is None:
            return Tolerance()
        maximum = min(10 * bound, _LOOSEST)
        return Tolerance(maximum, maximum * RELATIVE_FLOOR, bound)

    def __str__(self) -> str:
        if self.mean_rtol is not None:
            return f"the vendor's standard (mean relative error < {self.mean_rtol:.2g}, maximum < {self.rtol:.2g})"
        return f"rtol={self.rtol:g}, atol={self.atol:g}" if self.rtol or self.atol else "exact equality"

    def mismatches(self, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Marks the wrong elements. NaN matches only NaN, and an infinity only itself."""
        if actual.dtype.kind != expected.dtype.kind:
            actual, expected = _exactly_alike(actual, expected)
        differs = np.asarray((actual != expected) & ~((actual != actual) & (expected != expected)))
        if not differs.any() or not (self.rtol or self.atol):
            return differs
        magnitude = np.abs(expected.astype(np.float64))
        with np.errstate(invalid="ignore", over="ignore"):
            error = np.where(differs, difference(actual, expected), 0.0)
            wrong = differs & ~(np.isfinite(error) & (error <= self.atol + self.rtol * magnitude))
            if self.mean_rtol is None or wrong.any():
                return wrong
            relative = np.where(differs, error / (magnitude + RELATIVE_FLOOR), 0.0)
        return relative >= self.mean_rtol if relative.mean() >= self.mean_rtol else wrong
