"""Reads from a test's error that it refused the shape or the type of an output, and so never came to the values.

`assert out.shape == ref.shape` calls nothing that could be watched, so the error's text is all there is.
"""

import re
from collections.abc import Iterator, Sequence

from ....core.case import OutputMismatch, Shape, TensorInfo

_SHAPES = (
    re.compile(r"torch\.Size\(\[([\d, ]*)\]\) [!=]= (?:torch\.Size\(\[|\()([\d, ]*)[\])]"),  # torch, pytest, unittest
    re.compile(r"shapes \(([\d, ]*)\),? \(([\d, ]*)\)"),  # numpy
)
_TYPES = re.compile(r"torch\.(\w+) [!=]= torch\.(\w+)\b(?!\()")
_SIZES = re.compile(r"size of tensor a \((\d+)\) must match the size of tensor b \((\d+)\)")


def mismatch_in(error_text: str, returned: Sequence[TensorInfo]) -> OutputMismatch | None:
    """Returns the output that the error refuses. It has to name two shapes or types, of which that output has one."""
    # Most tests name the output's first.
    for output_comes_first in (True, False):
        for position, output in enumerate(returned):
            for got, wanted in _pairs(_SHAPES, error_text, output_comes_first):
                if _shape(got) == output.shape != _shape(wanted):
                    return OutputMismatch(position, output, "shape", _shape(wanted))
            for got, wanted in _pairs([_SIZES], error_text, output_comes_first):
                if int(got) in output.shape and int(wanted) not in output.shape:
                    return OutputMismatch(position, output, "shape")
            for got, wanted in _pairs([_TYPES], error_text, output_comes_first):
                if got == output.dtype != wanted:
                    return OutputMismatch(position, output, "type")
    return None


def _pairs(patterns: Sequence[re.Pattern[str]], text: str, in_order: bool) -> Iterator[tuple[str, str]]:
    for pattern in patterns:
        for first, second in pattern.findall(text):
            yield (first, second) if in_order else (second, first)


def _shape(sizes: str) -> Shape:
    return tuple(map(int, re.findall(r"\d+", sizes)))
