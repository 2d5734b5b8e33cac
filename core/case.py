"""A case is one call of the operator that a test made, and what the test expected of it."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from .kinds.host import OUTPUT_SHAPE, OUTPUT_TYPE
from .kinds.kind import Kind
from .messages import Message, say, verbatim
from .tolerance import Tolerance

Shape = tuple[int, ...]
# Primes, so that no tile length is a multiple of one, and below 128, the number of bf16 values between 1 and 2.
RAMP_PERIODS = (127, 113, 109)


@dataclass(frozen=True)
class TensorInfo:
    """A tensor without its values."""

    shape: Shape
    dtype: str
    contiguous: bool = True

    @property
    def description(self) -> Message:
        text = f"{self.dtype}{list(self.shape)}"
        return verbatim(text) if self.contiguous else say("{tensor} (not contiguous)", tensor=text)

    def __str__(self) -> str:
        return str(self.description)


@dataclass(frozen=True)
class OutputMismatch:
    """An output that the test refused before it looked at the values."""

    position: int  # among the returned tensors
    output: TensorInfo
    what: Literal["shape", "type"]
    shape: Shape | None = None  # the expected one, if the test said it

    @property
    def kind(self) -> Kind:
        return OUTPUT_SHAPE if self.what == "shape" else OUTPUT_TYPE

    @property
    def description(self) -> Message:
        if self.shape is not None:
            shape = list(self.shape)
            return say(
                "the output is {output}, and the test expects the shape {shape}", output=self.output, shape=shape
            )
        if self.what == "shape":
            return say("the output is {output}, and the test expects another shape", output=self.output)
        return say("the output is {output}, and the test expects another type", output=self.output)


@dataclass(frozen=True)
class Case:
    """What the command knows of a case that the worker has saved."""

    test: str
    inputs: tuple[TensorInfo, ...]
    saved: Path  # the call and its tensors, in a form that only the worker reads
    tolerance: Tolerance | None  # None if no comparison was seen
    # Whether a replay, without the test, can tell this failure from a pass.
    self_contained: bool
    no_reference: Message | None  # why the reference cannot be computed for other inputs, if it cannot
    # In the order of the operator's schema: a TensorInfo, a number, or None for anything else.
    arguments: tuple[TensorInfo | float | None, ...] = ()
    numbers: tuple[float, ...] = ()  # those that the reference computes with
    digest: int = 0  # equal for equal inputs
    output_mismatch: OutputMismatch | None = None
    output: int | None = None  # the position of the one that it is about, among the call's tensors
    other_outputs: tuple["Case", ...] = ()  # of a test that passed: the same call, for each that has a reference

    @property
    def main_shape(self) -> Shape:
        """The shape of the largest input."""
        return max((tensor.shape for tensor in self.inputs), key=math.prod, default=())

    @property
    def size(self) -> int:
        """The number of elements in all inputs."""
        return sum(math.prod(tensor.shape) for tensor in self.inputs)

    def arguments_for(self, shape: Shape | None) -> tuple[TensorInfo | float | None, ...]:
        """Returns the arguments as they are when the largest input has this shape."""
        if not shape:
            return self.arguments
        arguments = []
        for argument in self.arguments:
            if isinstance(argument, TensorInfo):
                argument = replace(argument, shape=tied_shape(argument.shape, self.main_shape, shape))
            arguments.append(argument)
        return tuple(arguments)


def tied_shape(shape: Shape, old: Shape, new: Shape) -> Shape:
    """Returns an input's shape after the largest input has gone from the shape `old` to `new`.

    An axis follows the largest input's if it had the same size. The last is paired with the last, and the others are
    paired from the front. One that is left over may be the inner side of a product with the largest input.
    """
    if shape == old:
        return new
    ends_alike = bool(shape) and shape[-1] == old[-1]
    leading = shape[:-1] if ends_alike else shape
    tied = []
    for axis, size in enumerate(leading):
        follows = axis < len(old) - 1 and size == old[axis]
        tied.append(new[axis] if follows else size)
    if ends_alike:
        tied.append(new[-1])
    if len(shape) > 1 and len(old) > 1 and old[-2] != old[-1]:
        if shape[-2] == old[-1] > 1:
            tied[-2] = new[-1]
        elif shape[-1] == old[-2] > 1:
            tied[-1] = new[-2]
    return tuple(tied)


@dataclass(frozen=True)
class Variation:
    """Inputs that no test has, for trying to break a patch. Indices, masks and sorted keys keep their values."""

    shapes: tuple[Shape, ...] | None = None  # of every input
    redraws: bool = False  # new values, spread as the case's own are
    scale: float = 1.0
    shift: float = 0.0  # in typical values of that input
    mixes_signs: bool = False
    zero_row: bool = False
    only: int | None = None  # the one input whose values change
    scalar: tuple[int, float] | None = None  # a place in `Case.arguments`, and its new value
    nudged: int | None = None  # an input that gets other values, whether or not the reference can follow


@dataclass(frozen=True)
class InputChange:
    """How a trial's inputs differ from the case's. Integer inputs keep their values: they may be indices."""

    # `random` shuffles the case's own values, and `drawn` makes new ones like them with a line of Python.
    fill: Literal["constant", "arange", "random", "drawn"] | None = None
    # The new shape of the largest input. Other inputs follow on the axes where they matched it.
    shape: Shape | None = None
    in_float32: bool = False  # in place of float16 and bfloat16
    contiguous: bool = False  # otherwise each keeps its order of axes in memory
    # For `arange`: after how many elements it starts again, and the one input that gets it. The others are constant.
    period: int = RAMP_PERIODS[0]
    only: int | None = None
    variation: Variation | None = None  # in place of all the above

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
    helpers: list[str] = field(default_factory=list)  # further imports and definitions


def short_name(test: str) -> str:
    """Returns a test's id without its file and its class."""
    return test.rpartition("::")[2]
