"""Turns printed numbers into an array, without changing any of them."""

import re
from pathlib import Path

import numpy as np

from ....core import dtypes
from ....core.errors import NotChecked
from ....core.messages import say

# `nan(ind)` is how Microsoft's C library prints NaN.
NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan(?:\(ind\))?|inf(?:inity)?)|true|false", re.I)
_INTEGER = re.compile(r"[-+]?\d+")
_BOOLEANS = {"true": "1", "false": "0"}


def parse_numbers(words: list[str]) -> np.ndarray:
    """Reads words that match `NUMBER`. Whole numbers stay integers, which a float would round."""
    words = [word.lower().removesuffix("(ind)") for word in words]
    words = [_BOOLEANS.get(word, word) for word in words]
    if all(_INTEGER.fullmatch(word) for word in words):
        whole = [int(word) for word in words]
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
                return np.array(whole, dtype)
    return np.array(words, np.float64)


def as_type(path: Path, values: np.ndarray, dtype: str | None) -> np.ndarray:
    """Rounds values to their stated type, which undoes the printing. One that the type cannot hold is refused."""
    if dtype is None:
        return values
    with np.errstate(all="ignore"):
        typed = values.astype(dtypes.numpy_type(dtype))
    lost = np.isfinite(values) & ~np.isfinite(typed) if dtype in dtypes.FLOATS else typed != values
    if lost.any():
        value = str(values[lost][0])
        raise NotChecked(
            say("{path} holds {value}, which is no {dtype}. Check --dtype.", path=path, value=value, dtype=dtype)
        )
    return typed
