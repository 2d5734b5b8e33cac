"""torch_npu's `TestCase`, whose assertions take tensors, and `run_tests`.

Each assertion on arrays makes one call of `allclose` or `equal`, from which the worker learns the expected values
and the tolerance. Whatever else it computes is hidden from the worker.
"""

import math
import os
import random
import unittest
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Number
from typing import Any

import numpy as np
import torch

from .common_utils import set_npu_device

# torch_npu adds these to the divisor of a relative error.
_FLOOR, _FLOAT16_FLOOR = 1e-9, 6e-8
_USUAL_SEED = "666"


def _hidden_array(value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        with torch._C.DisableTorchFunction():
            return value.detach().cpu().numpy()
    return np.asarray(value)


def _as_one_kind(x: Any, y: Any, casts: bool) -> tuple[Any, Any]:
    """Makes tensors on the CPU of a tensor and a list, and arrays of two numbers."""
    if isinstance(x, torch.Tensor) and isinstance(y, Sequence):
        y = torch.as_tensor(y, dtype=x.dtype)
    elif isinstance(y, torch.Tensor) and isinstance(x, Sequence):
        x = torch.as_tensor(x, dtype=y.dtype)
    elif isinstance(x, Number) and isinstance(y, Number):
        x, y = np.asarray(x), np.asarray(y)
    if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor):
        x, y = x.detach().cpu(), y.detach().cpu()
        x = x.to(y.dtype) if casts else x
    return x, y


def _by_share(first: np.ndarray, second: np.ndarray, bound: float) -> tuple[bool, float]:
    """Returns whether the arrays pass assertRtolEqual, and the largest error that `allclose` would refuse, or 0.

    They fail if more than the share `bound` of their elements differ by over `bound` in absolute terms, and also
    more than that share in relative terms. So large arrays may have a few elements of any error.
    """
    floor = _FLOAT16_FLOOR if first.dtype == np.float16 else _FLOOR
    if first.dtype.kind != "f":
        first, second = first.astype(np.float64), second.astype(np.float64)
    if (np.isnan(first) != np.isnan(second)).any():
        return False, math.inf
    allowed, differ = first.size * bound, ~np.isnan(first) & (first != second)
    first, second = first[differ], second[differ]
    with np.errstate(all="ignore"):
        error = np.abs(first - second)
        relative = error / (np.maximum(np.abs(first), np.abs(second)) + floor)
    passes = min(np.count_nonzero(~(error <= bound)), np.count_nonzero(~(relative <= bound))) <= allowed
    outliers = ~np.isfinite(error) | (error > bound + bound * np.abs(second))
    return bool(passes), float(np.abs(first[outliers].astype(np.float64) - second[outliers]).max(initial=0))


class TestCase(unittest.TestCase):
    precision = 1e-5
    exact_dtype = False
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        cls.npu_device = set_npu_device()

    def setUp(self) -> None:
        seed = int(os.environ.get("SEED", _USUAL_SEED))
        torch.manual_seed(seed)
        random.seed(seed)

    def assertRtolEqual(
        self,
        x: Any,
        y: Any,
        prec: float = 1e-4,
        prec16: float = 1e-3,
        auto_trans_dtype: bool = False,
        message: str | None = None,
    ) -> None:
        """Compares within `prec16` for the two half types, and within `prec` for the others."""
        if isinstance(x, Sequence) and isinstance(y, Sequence):
            for pair in zip(x, y, strict=False):
                self.assertRtolEqual(*pair, prec, prec16, auto_trans_dtype, message)
            return
        x, y = _as_one_kind(x, y, auto_trans_dtype)
        if tuple(x.shape) != tuple(y.shape):
            self.fail(f"shape error: shapes {tuple(x.shape)}, {tuple(y.shape)}")
        if str(x.dtype) != str(y.dtype):
            self.fail(f"dtype error: {x.dtype} != {y.dtype}")
        if not self._passes_by_share(x, y, prec, prec16):
            self.fail(message or "result error")

    @staticmethod
    def _passes_by_share(x: Any, y: Any, prec: float, prec16: float) -> bool:
        is_tensor = isinstance(x, torch.Tensor)
        if is_tensor and x.dtype == torch.bfloat16:
            return torch.allclose(x, y, rtol=prec16, atol=prec16)
        first, second = _hidden_array(x), _hidden_array(y)
        if first.dtype.kind == "b":
            return torch.equal(x, y) if is_tensor else np.array_equal(x, y)
        bound = prec16 if first.dtype == np.float16 else prec
        passes, worst = _by_share(first, second, bound)
        allclose: Any = torch.allclose if is_tensor else np.allclose
        if not passes:
            # The worker may make a failed comparison succeed, to see what the test does then.
            return bool(allclose(x, y, rtol=bound, atol=bound, equal_nan=True)) and worst > 0
        # What the rule lets through must not be seen to fail. Twice the error leaves room for its own rounding.
        if worst != math.inf:
            allclose(x, y, rtol=bound, atol=max(bound, 2 * worst), equal_nan=True)
        return True

    def assertEqual(  # type: ignore[override]
        self,
        x: Any,
        y: Any,
        prec: Any = None,
        message: str = "",
        allow_inf: bool = False,
        exact_dtype: bool | None = None,
    ) -> None:
        """Compares numbers, tensors and collections of them within the absolute error `prec`."""
        if isinstance(prec, str):
            prec, message = None, prec
        prec = self.precision if prec is None else prec
        exact_dtype = self.exact_dtype if exact_dtype is None else exact_dtype
        if isinstance(x, torch.Tensor | np.ndarray) and isinstance(y, torch.Tensor | np.ndarray):
            super().assertEqual(tuple(x.shape), tuple(y.shape), message)
            if exact_dtype:
                super().assertEqual(x.dtype, y.dtype, message)
            self.assertTrue(_are_within(x, y, prec), message or f"the elements differ by more than {prec}")
        elif isinstance(x, Number | np.bool_) or isinstance(y, Number | np.bool_):
            x, y = (side.item() if isinstance(side, torch.Tensor | np.generic) else side for side in (x, y))
            if x != y:
                self.assertLessEqual(abs(x - y), prec, message)
        elif isinstance(x, Mapping) and isinstance(y, Mapping):
            super().assertEqual(set(x), set(y), message)
            for key in x:
                self.assertEqual(x[key], y[key], prec, message, allow_inf, exact_dtype)
        elif _is_ordered_collection(x) and _is_ordered_collection(y):
            super().assertEqual(len(x), len(y), message)
            for pair in zip(x, y, strict=True):
                self.assertEqual(*pair, prec, message, allow_inf, exact_dtype)
        else:
            super().assertEqual(x, y, message)

    def assertAlmostEqual(  # type: ignore[override]
        self, x: Any, y: Any, places: int | None = None, msg: Any = None, delta: Any = None, allow_inf: Any = None
    ) -> None:
        self.assertEqual(x, y, 10.0**-places if places else delta, msg, allow_inf)

    def assertNotEqual(self, x: Any, y: Any, prec: Any = None, message: str = "") -> None:  # type: ignore[override]
        """The worker is not shown this comparison, which is meant to fail."""
        if isinstance(prec, str):
            prec, message = None, prec
        if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor):
            with torch._C.DisableTorchFunction():
                is_equal = x.shape == y.shape and _are_within(x, y, self.precision if prec is None else prec)
            self.assertFalse(is_equal, message or "the tensors are equal")
        else:
            super().assertNotEqual(x, y, message)

    def assertTensorsSlowEqual(self, x: torch.Tensor, y: torch.Tensor, prec: Any = None, message: str = "") -> None:
        self.assertEqual(x, y, prec, message, exact_dtype=True)


def _is_ordered_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Set)


def _are_within(x: Any, y: Any, prec: float) -> bool:
    if not (isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)):
        x, y = (side.detach().cpu().numpy() if isinstance(side, torch.Tensor) else side for side in (x, y))
        is_exact = prec < 1 and x.dtype.kind not in "fc" and y.dtype.kind not in "fc"
        return np.array_equal(x, y) if is_exact else np.allclose(x, y, rtol=0, atol=prec)
    x, y = x.detach().cpu(), y.detach().cpu()
    if x.is_floating_point() or x.is_complex():
        x = x.float() if x.element_size() < 4 else x
        return torch.allclose(x, y.to(x.dtype), rtol=0, atol=prec, equal_nan=True)
    if prec < 1:
        return torch.equal(x, y.to(x.dtype))
    return torch.allclose(x.double(), y.to(x.dtype).double(), rtol=0, atol=prec)


def run_tests() -> None:
    unittest.main()
