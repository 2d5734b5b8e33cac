"""`TestCase.assertRtolEqual` and `run_tests`."""

import unittest
from typing import Any

import numpy as np
import torch


def _as_array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    return np.asarray(value)


class TestCase(unittest.TestCase):
    def assertRtolEqual(self, x: Any, y: Any, prec: float = 1e-4, prec16: float = 1e-3, **_: Any) -> None:
        """Fails if too many elements miss the precision in absolute terms, and too many in relative terms."""
        first, second = _as_array(x), _as_array(y)
        self.assertEqual(first.shape, second.shape)
        if first.dtype.kind != "f":
            np.testing.assert_array_equal(first, second)
            return
        bound = prec16 if first.dtype == np.float16 else prec
        np.testing.assert_array_equal(np.isnan(first), np.isnan(second))
        differ = ~np.isnan(first) & (first != second)
        first, second, size = first[differ].astype(np.float64), second[differ].astype(np.float64), first.size
        error = np.abs(first - second)
        with np.errstate(invalid="ignore"):
            relative = error / np.maximum(np.abs(first), np.abs(second))
        wrong = min(np.count_nonzero(~(error <= bound)), np.count_nonzero(~(relative <= bound)))
        self.assertLessEqual(wrong, size * bound, f"{wrong} of {size} elements differ")


def run_tests() -> None:
    unittest.main()
