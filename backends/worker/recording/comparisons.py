"""Recognises the comparison that a test makes: which two values, and within what tolerance."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ....core.tolerance import Tolerance
from .output_arrays import Listener, as_plain_array

_SUBTRACTIONS = frozenset({"sub", "subtract", "__sub__", "__rsub__"})
_EQUALITIES = frozenset({"equal", "eq", "__eq__", "ne", "__ne__"})
# torch.testing.assert_close's documented defaults.
_DEFAULT_RTOL = {torch.float16: 1e-3, torch.bfloat16: 1.6e-2, torch.float32: 1.3e-6, torch.float64: 1e-7}
TORCH_FUNCTIONS = _SUBTRACTIONS | _EQUALITIES | {"allclose", "isclose"}


def _tolerance(args: tuple[Any, ...], kwargs: dict[str, Any], rtol: float, atol: float) -> Tolerance:
    given = dict(zip(("rtol", "atol"), args[2:], strict=False)) | kwargs
    return Tolerance(float(given.get("rtol", rtol)), float(given.get("atol", atol)))


def _sides(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    names = ("input", "actual", "a", "x", "other", "expected", "desired", "b", "y")
    first, second, *_ = (*args, *(kwargs[name] for name in names if name in kwargs), None, None)
    return first, second


def read_comparison(
    name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any
) -> tuple[Any, Any, Tolerance | None, bool | None]:
    """Returns what a `Listener` takes, for one of `TORCH_FUNCTIONS`."""
    tolerance = (
        None if name in _SUBTRACTIONS else Tolerance() if name in _EQUALITIES else _tolerance(args, kwargs, 1e-5, 1e-8)
    )
    return *_sides(args, kwargs), tolerance, not result if isinstance(result, bool) else None


def result_for_equal_sides(name: str, result: Any) -> Any:
    if isinstance(result, bool):
        return True
    return torch.full_like(result, name not in _SUBTRACTIONS and name not in ("ne", "__ne__"))


def _assert_close_tolerance(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tolerance:
    if kwargs.get("rtol") is not None and kwargs.get("atol") is not None:
        return Tolerance(kwargs["rtol"], kwargs["atol"])
    dtype = getattr(_sides(args, kwargs)[0], "dtype", None)
    if dtype not in _DEFAULT_RTOL:
        return Tolerance()
    return Tolerance(_DEFAULT_RTOL[dtype], 1e-7 if dtype == torch.float64 else 1e-5)


def install_hooks(listener: Listener) -> None:
    """For the comparisons that do not go through torch's dispatch. The worker is disposable, so they stay."""
    nested = False

    def hook(module: Any, name: str, tolerance_of: Callable[[tuple[Any, ...], dict[str, Any]], Tolerance]) -> None:
        original = getattr(module, name)

        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            nonlocal nested
            if nested:
                return original(*args, **kwargs)
            nested, result, refusal = True, None, None
            try:
                with torch._C.DisableTorchFunction():
                    result = original(*map(as_plain_array, args), **kwargs)
            except AssertionError as error:
                refusal = error
            finally:
                nested = False
            failed = None if isinstance(result, np.ndarray) else refusal is not None or not (result is None or result)
            if listener(*_sides(args, kwargs), tolerance_of(args, kwargs), failed):
                return np.ones_like(result) if failed is None else None if result is None else True
            if refusal is not None:
                raise refusal
            return result

        setattr(module, name, watched)

    _spare_a_slow_import()
    hook(torch.testing, "assert_close", _assert_close_tolerance)
    hook(np.testing, "assert_allclose", lambda args, kwargs: _tolerance(args, kwargs, 1e-7, 0))
    for name in ("allclose", "isclose"):
        hook(np, name, lambda args, kwargs: _tolerance(args, kwargs, 1e-5, 1e-8))
    for module, name in ((np, "array_equal"), (np.testing, "assert_array_equal"), (np.testing, "assert_equal")):
        hook(module, name, lambda args, kwargs: Tolerance())


def _spare_a_slow_import() -> None:
    """To see if its arguments are distributed tensors, assert_close imports sympy, which triples a small job's time."""
    module = sys.modules["torch.testing._comparison"]
    if unwrap := getattr(module, "_unwrap_dtensor_for_comparison", None):
        vars(module)[unwrap.__name__] = lambda *pair: (
            unwrap(*pair) if "torch.distributed.tensor" in sys.modules else pair
        )
