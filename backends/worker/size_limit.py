"""Estimates what a call would cost before it is made, and turns down one that is too large."""

import math
from collections.abc import Sequence

import torch

from ...core.messages import Message, say
from ...core.trial import PartialCheck
from ..runner.memory import shortage_remedy, usable_memory

# The test's tensors on both sides, the saved call, the reference's own copy, and the saved case.
_COPIES_OF_AN_INPUT = 5
# On both sides, the reference's, what undoes a launch, and two that a comparison makes.
_COPIES_OF_AN_OUTPUT = 6
# From the test's first line to its verdict, for a vector kernel on two cores.
_SECONDS_PER_ELEMENT = 3e-8

Sized = tuple[Sequence[int], torch.dtype]


class TooLarge(BaseException):
    """Ends a test whose call is past the limit. It is no Exception, which the test might swallow."""

    def __init__(self, message: Message, partial_check: PartialCheck | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.partial_check = partial_check


class SizeLimit:
    """The limit of this process's job. It is global, since generated tests have no other way to learn of it."""

    most_elements = math.inf  # with no limit on elements, there is none on memory either

    @classmethod
    def largest_allocation(cls) -> int:
        """Returns the bytes of the largest output that could be judged, or 0 if there is no limit."""
        return 0 if cls.most_elements == math.inf else usable_memory() // _COPIES_OF_AN_OUTPUT

    @classmethod
    def admits(cls, inputs: Sequence[Sized], outputs: Sequence[Sized] = ()) -> bool:
        """Tells whether a call with tensors of these shapes and types is within the limit."""
        return cls.most_elements == math.inf or (
            _elements(inputs) <= cls.most_elements and _needed_bytes(inputs, outputs) <= usable_memory()
        )

    @classmethod
    def check(cls, inputs: Sequence[Sized], outputs: Sequence[Sized] = ()) -> None:
        """Raises TooLarge for a call with tensors of these shapes and types, if they are past the limit.

        Weights are inputs of the call like any other.
        """
        if cls.admits(inputs, outputs):
            return
        elements, needed_bytes = _elements(inputs), _needed_bytes(inputs, outputs)
        if needed_bytes > usable_memory():
            remedy = shortage_remedy()
        else:
            remedy = say("--max-elements {elements} runs it", elements=elements)
        sizes = say("its inputs have {elements:,} elements", elements=elements)
        if outputs:
            sizes = say("{inputs}, and its outputs {elements:,}", inputs=sizes, elements=_elements(outputs))
        raise TooLarge(
            say(
                "{sizes}: it would take about {gigabytes:.1f} GB and {seconds:.0f} s or more; {remedy}",
                sizes=sizes,
                gigabytes=needed_bytes / 2**30,
                seconds=max(elements, _elements(outputs)) * _SECONDS_PER_ELEMENT,
                remedy=remedy,
            )
        )


def sizes_of(tensors: Sequence[torch.Tensor]) -> list[Sized]:
    return [(tensor.shape, tensor.dtype) for tensor in tensors]


def _elements(tensors: Sequence[Sized]) -> int:
    return sum(math.prod(shape) for shape, _ in tensors)


def _needed_bytes(inputs: Sequence[Sized], outputs: Sequence[Sized]) -> int:
    return _COPIES_OF_AN_INPUT * _bytes(inputs) + _COPIES_OF_AN_OUTPUT * _bytes(outputs)


def _bytes(tensors: Sequence[Sized]) -> int:
    return sum(math.prod(shape) * dtype.itemsize for shape, dtype in tensors)
