"""A case is one call of the operator that a test made, and what the test expected of it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .tolerance import Tolerance

Shape = tuple[int, ...]


@dataclass(frozen=True)
class TensorInfo:
    shape: Shape
    dtype: str
    contiguous: bool = True

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]" + " (not contiguous)" * (not self.contiguous)


@dataclass(frozen=True)
class Case:
    test: str
    inputs: tuple[TensorInfo, ...]
    saved: Path  # the call and its tensors, in a form that only the worker reads
    tolerance: Tolerance | None  # None if no comparison was seen
    # Whether a replay, without the test, can tell this failure from a pass.
    self_contained: bool
    no_reference: str | None  # why the reference cannot be computed for other inputs, if it cannot
    # In the order of the operator's schema: a TensorInfo, a number, or None for anything else.
    arguments: tuple[TensorInfo | float | None, ...] = ()

    @property
    def main_shape(self) -> Shape:
        return max((tensor.shape for tensor in self.inputs), key=math.prod, default=())

    @property
    def size(self) -> int:
        return sum(math.prod(tensor.shape) for tensor in self.inputs)


@dataclass(frozen=True)
class InputChange:
    """How a trial's inputs differ from the case's. Integer inputs keep their values: they may be indices."""

    # `random` shuffles the case's own values, and `drawn` makes new ones like them with a line of Python.
    fill: Literal["constant", "arange", "random", "drawn"] | None = None
    # The new shape of the largest input. Other inputs follow on the axes where they matched it.
    shape: Shape | None = None
    in_float32: bool = False  # in place of float16 and bfloat16

    def __bool__(self) -> bool:
        return self != InputChange()


@dataclass(frozen=True)
class CaseCode:
    """A case as pieces of Python."""

    call: str
    names: list[str]  # of its arguments
    inputs: list[str]  # an assignment to each
    reference: list[str] | None  # the body of a function of those names
    expected: str | None  # the stored values, where there is no such function
    actual: list[str]  # from the list `returned`, sets `actual`
    tolerance: Tolerance
    data: dict[str, str]  # compressed tensors in base64, by the name that the code gives to `stored`
