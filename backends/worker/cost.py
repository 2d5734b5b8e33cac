"""Estimates what a call would cost before it is made, and turns down one that is too large."""

import math
from collections.abc import Sequence

import torch

from ..runner.memory import shortage_remedy, usable_memory

# The test's tensors on both sides, the saved call, the outputs, the reference, and what undoes a threaded launch.
_COPIES = 8
# From the test's first line to its verdict, for a vector kernel on two cores.
_SECONDS_PER_ELEMENT = 3e-8


class TooLarge(BaseException):
    """Not an Exception, which a test may swallow."""


class Cost:
    most_elements = math.inf

    @classmethod
    def refuse_if_too_large(cls, tensors: Sequence[tuple[Sequence[int], torch.dtype]]) -> None:
        elements = sum(math.prod(shape) for shape, _ in tensors)
        needed = _COPIES * sum(math.prod(shape) * dtype.itemsize for shape, dtype in tensors)
        present = usable_memory()
        if elements <= cls.most_elements and (needed <= present or cls.most_elements == math.inf):
            return
        estimate = f"it would take about {needed / 2**30:.1f} GB and {elements * _SECONDS_PER_ELEMENT:.0f} s or more"
        remedy = f"--max-elements {elements} runs it" if needed <= present else shortage_remedy()
        raise TooLarge(f"its inputs have {elements:,} elements: {estimate}; {remedy}")
