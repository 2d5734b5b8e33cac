"""Estimates what a call would cost before it is made, and turns down one that is too large."""

import math
from collections.abc import Sequence

import torch

from ...core.messages import Message, say
from ..runner.memory import shortage_remedy, usable_memory

# The test's tensors on both sides, the saved call, the outputs, the reference, and what undoes a threaded launch.
_COPIES = 8
# From the test's first line to its verdict, for a vector kernel on two cores.
_SECONDS_PER_ELEMENT = 3e-8


class TooLarge(BaseException):
    """Ends a test whose call is past the limit. It is no Exception, which the test might swallow."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


class SizeLimit:
    """The limit of this process's job. It is global, since generated tests have no other way to learn of it."""

    most_elements = math.inf  # with no limit on elements, there is none on memory either

    @classmethod
    def check(cls, inputs: Sequence[tuple[Sequence[int], torch.dtype]]) -> None:
        """Raises TooLarge for a call whose inputs have these shapes and types, if they are past the limit."""
        if cls.most_elements == math.inf:
            return
        elements = sum(math.prod(shape) for shape, _ in inputs)
        needed_bytes = _COPIES * sum(math.prod(shape) * dtype.itemsize for shape, dtype in inputs)
        if needed_bytes > usable_memory():
            remedy = shortage_remedy()
        elif elements > cls.most_elements:
            remedy = say("--max-elements {elements} runs it", elements=elements)
        else:
            return
        raise TooLarge(
            say(
                "its inputs have {elements:,} elements: it would take about {gigabytes:.1f} GB and {seconds:.0f} s "
                "or more; {remedy}",
                elements=elements,
                gigabytes=needed_bytes / 2**30,
                seconds=elements * _SECONDS_PER_ELEMENT,
                remedy=remedy,
            )
        )
