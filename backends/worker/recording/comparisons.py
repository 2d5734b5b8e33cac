"""Recognises the comparisons that a test makes: which two values, and within what tolerance.

They come by three routes. Torch's own functions reach the recorder, which asks `read_comparison`. The assertions of
torch and numpy are replaced by `install_hooks`. Numpy's operators are seen by `OutputArray`.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from ....core.tolerance import Tolerance

_SUBTRACTIONS = frozenset({"sub", "subtract", "__sub__", "__rsub__"})
_INEQUALITIES = frozenset({"ne", "__ne__"})
_EXACT = frozenset({"equal", "eq", "__eq__"}) | _INEQUALITIES
TORCH_COMPARISONS = _SUBTRACTIONS | _EXACT | {"allclose", "isclose"}
# The names under which the libraries take the two sides, with those of a first side first.
_SIDE_NAMES = ("input", "actual", "a", "x", "other", "expected", "desired", "b", "y")
# The documented defaults of `allclose` and `isclose`, of numpy's `assert_allclose`, and of torch's `assert_close`.
_ALLCLOSE = Tolerance(rtol=1e-5, atol=1e-8)
_ASSERT_ALLCLOSE = Tolerance(rtol=1e-7, atol=0.0)
_ASSERT_CLOSE = {
    torch.float16: Tolerance(rtol=1e-3, atol=1e-5),
    torch.bfloat16: Tolerance(rtol=1.6e-2, atol=1e-5),
    torch.float32: Tolerance(rtol=1.3e-6, atol=1e-5),
    torch.float64: Tolerance(rtol=1e-7, atol=1e-7),
}


class SeenComparison(NamedTuple):
    """A comparison that a test has made. Either side may be the operator's, or neither."""

    first: Any
    second: Any
    tolerance: Tolerance | None  # None for a bare subtraction
    failed: bool | None  # None if it gives a value for each element, and no verdict


# Is told of each comparison. Returns true if the test is to get the result that equal sides would give.
Listener = Callable[[SeenComparison], bool]
_ToleranceOf = Callable[[tuple[Any, ...], dict[str, Any]], Tolerance]  # from a call's arguments


def read_comparison(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> SeenComparison:
    """Describes a call of one of `TORCH_COMPARISONS`."""
    if name in _SUBTRACTIONS:
        tolerance = None
    elif name in _EXACT:
        tolerance = Tolerance()
    else:
        tolerance = _given_tolerance(args, kwargs, _ALLCLOSE)
    first, second = _sides(args, kwargs)
    failed = not result if isinstance(result, bool) else None
    return SeenComparison(first, second, tolerance, failed)


def result_for_equal_sides(name: str, result: Any) -> Any:
    """Returns what one of `TORCH_COMPARISONS` would have given in place of this result, had its sides been equal."""
    if isinstance(result, bool):
        return True
    if name in _SUBTRACTIONS or name in _INEQUALITIES:
        return torch.zeros_like(result)
    return torch.ones_like(result)


class OutputArray(np.ndarray):
    """An output after `.numpy()`. Views and casts keep this class; the result of any arithmetic is a plain array."""

    listener: ClassVar[Listener]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and ufunc in (np.subtract, np.equal, np.not_equal):
            tolerance = None if ufunc is np.subtract else Tolerance()
            if OutputArray.listener(SeenComparison(inputs[0], inputs[1], tolerance, failed=None)):
                inputs = (np.zeros_like(inputs[0]), np.zeros_like(inputs[1]))
        if "out" in options:
            options["out"] = tuple(map(_as_plain_array, options["out"]))
        return getattr(ufunc, method)(*map(_as_plain_array, inputs), **options)

    def __repr__(self) -> str:
        return repr(_as_plain_array(self))


def install_hooks(listener: Listener) -> None:
    """Watches the comparisons that do not go through torch's dispatch. The process is disposable, so the hooks stay."""
    _spare_a_slow_import()
    hooks = _LibraryHooks(listener)
    hooks.watch(torch.testing, "assert_close", _assert_close_tolerance)
    hooks.watch(np.testing, "assert_allclose", functools.partial(_given_tolerance, default=_ASSERT_ALLCLOSE))
    for name in ("allclose", "isclose"):
        hooks.watch(np, name, functools.partial(_given_tolerance, default=_ALLCLOSE))
    for module, name in ((np, "array_equal"), (np.testing, "assert_array_equal"), (np.testing, "assert_equal")):
        hooks.watch(module, name, lambda args, kwargs: Tolerance())


class _LibraryHooks:
    """Replaces functions of a library by ones that report to a listener. Their calls of each other do not count."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._is_inside = False

    def watch(self, module: Any, name: str, tolerance_of: _ToleranceOf) -> None:
        original = getattr(module, name)

        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if self._is_inside:
                return original(*args, **kwargs)
            result, error = None, None
            self._is_inside = True
            try:
                with torch._C.DisableTorchFunction():
                    result = original(*map(_as_plain_array, args), **kwargs)
            except AssertionError as raised:
                error = raised
            finally:
                self._is_inside = False
            first, second = _sides(args, kwargs)
            if self._listener(SeenComparison(first, second, tolerance_of(args, kwargs), _has_failed(result, error))):
                return _success_like(result)
            if error is not None:
                raise error
            return result

        setattr(module, name, watched)


def _has_failed(result: Any, error: AssertionError | None) -> bool | None:
    """Returns `SeenComparison.failed` for a hooked function. An assertion returns None when it holds."""
    if isinstance(result, np.ndarray):
        return None
    if result is None:
        return error is not None
    return not result


def _success_like(result: Any) -> Any:
    """Returns what a hooked function gives for equal sides, given what it gave for these."""
    if isinstance(result, np.ndarray):
        return np.ones_like(result)
    return None if result is None else True


def _as_plain_array(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, OutputArray) else value


def _sides(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    sides = [*args, *(kwargs[name] for name in _SIDE_NAMES if name in kwargs), None, None]
    return sides[0], sides[1]


def _given_tolerance(args: tuple[Any, ...], kwargs: dict[str, Any], default: Tolerance) -> Tolerance:
    """Reads the arguments of a function that takes two sides, then rtol and atol."""
    given = dict(zip(("rtol", "atol"), args[2:], strict=False)) | kwargs
    return Tolerance(rtol=float(given.get("rtol", default.rtol)), atol=float(given.get("atol", default.atol)))


def _assert_close_tolerance(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tolerance:
    if kwargs.get("rtol") is not None and kwargs.get("atol") is not None:
        return Tolerance(rtol=kwargs["rtol"], atol=kwargs["atol"])
    first, _ = _sides(args, kwargs)
    dtype: Any = getattr(first, "dtype", None)
    return _ASSERT_CLOSE.get(dtype, Tolerance())


def _spare_a_slow_import() -> None:
    """Keeps `assert_close` from importing sympy to look for distributed tensors, which triples a small job's time."""
    module = sys.modules["torch.testing._comparison"]
    unwrap = getattr(module, "_unwrap_dtensor_for_comparison", None)
    if unwrap is None:
        return

    def unwrap_if_there_can_be_any(*sides: Any) -> Any:
        return unwrap(*sides) if "torch.distributed.tensor" in sys.modules else sides

    setattr(module, unwrap.__name__, unwrap_if_there_can_be_any)
