"""Follows an output past `.numpy()`, as far as its first arithmetic."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ....core.tolerance import Tolerance

# Called with the two sides, the tolerance (None for a bare subtraction) and, if the comparison ends in a verdict,
# whether it failed. Returns true if the test is to get the result that equal sides would give.
Listener = Callable[[Any, Any, Tolerance | None, bool | None], bool]


class OutputArray(np.ndarray):
    """Views and casts keep this class; the result of any arithmetic is a plain array again."""

    listener: ClassVar[Listener]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and ufunc in (np.subtract, np.equal, np.not_equal):
            tolerance = None if ufunc is np.subtract else Tolerance()
            if OutputArray.listener(inputs[0], inputs[1], tolerance, None):
                inputs = (np.zeros_like(inputs[0]), np.zeros_like(inputs[1]))
        if "out" in options:
            options["out"] = tuple(map(as_plain_array, options["out"]))
        return getattr(ufunc, method)(*map(as_plain_array, inputs), **options)

    def __repr__(self) -> str:
        return repr(as_plain_array(self))


def as_plain_array(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, OutputArray) else value
