"""Reads from a test's error that it refused the shape or the type of an output, and so never came to the values.

`assert out.shape == ref.shape` calls nothing that could be watched, so the message is all there is.
"""

import re
from collections.abc import Sequence
from itertools import product

from ....core.case import OutputMismatch, Shape, TensorInfo

_SHAPES = (
    re.compile(r"torch\.Size\(\[([\d, ]*)\]\) [!=]= (?:torch\.Size\(\[|\()([\d, ]*)[\])]"),  # torch, pytest, unittest
    re.compile(r"shapes \(([\d, ]*)\),? \(([\d, ]*)\)"),  # numpy
)
_TYPES = re.compile(r"torch\.(\w+) [!=]= torch\.(\w+)\b(?!\()")
_SIZES = re.compile(r"size of tensor a \((\d+)\) must match the size of tensor b \((\d+)\)")


def mismatch_in(message: str, returned: Sequence[TensorInfo]) -> OutputMismatch | None:
    """The message has to name two, of which an output has exactly one. Most tests name the output's first."""
    for order, (position, output) in product((1, -1), enumerate(returned)):
        for got, wanted in (pair[::order] for pattern in _SHAPES for pair in pattern.findall(message)):
            if _shape(got) == output.shape != _shape(wanted):
                return OutputMismatch(position, output, "shape", _shape(wanted))
        for got, wanted in (pair[::order] for pair in _SIZES.findall(message)):
            if int(got) in output.shape and int(wanted) not in output.shape:
                return OutputMismatch(position, output, "shape")
        for got, wanted in (pair[::order] for pair in _TYPES.findall(message)):
            if got == output.dtype != wanted:
                return OutputMismatch(position, output, "type")
    return None


def _shape(sizes: str) -> Shape:
    return tuple(map(int, re.findall(r"\d+", sizes)))
