"""The calls that `stress` makes, described without their tensors, and what came of them."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from .case import Shape, TensorInfo, tied_shape
from .dtypes import FLOATS
from .tolerance import Tolerance
from .trace import Launch
from .trial import Conditions

Layout = Literal["plain", "transposed", "sliced", "padded", "offset", "expanded"]
Role = Literal["data", "kept", "output"]
# `copy` only takes the first input to the device and back.
Mode = Literal["forward", "gradients", "autocast", "scaler", "copy"]
Scalars = tuple[tuple[str, float | None], ...]


@dataclass(frozen=True)
class Operand:
    """A tensor argument. Only `data` gets other values: the others are indices, masks or room for an output."""

    name: str
    shape: Shape
    dtype: str
    role: Role
    values: str | None = None  # an expression in `{shape}`; None: the example's own, repeated to fit
    planted: tuple[float, ...] = ()  # spread among the values
    zero_row: bool = False
    layout: Layout = "plain"
    is_written: bool = False

    def __str__(self) -> str:
        marks = [self.layout] * (self.layout != "plain") + ["with a row of zeros"] * self.zero_row
        marks += [f"with {', '.join(f'{value:g}' for value in self.planted)}"] * bool(self.planted)
        return str(TensorInfo(self.shape, self.dtype)) + f" ({'; '.join(marks)})" * bool(marks)


@dataclass(frozen=True)
class Sample:
    example: int  # the call that it is a variation of
    operands: tuple[Operand, ...]
    scalars: Scalars = ()  # those that differ from the example's
    seed: int = 0
    mode: Mode = "forward"
    poison: tuple[int, float] = (0, math.inf)  # for `scaler`: an element of the output, and its gradient
    conditions: Conditions = field(default_factory=Conditions)

    def __str__(self) -> str:
        return ", ".join([*map(str, self.operands), *(f"{name}={value}" for name, value in self.scalars)])

    @property
    def data(self) -> list[int]:
        return [at for at, operand in enumerate(self.operands) if operand.role == "data"]

    @property
    def shape(self) -> Shape:
        return max((operand.shape for operand in self.operands), key=lambda s: (math.prod(s), len(s)), default=())

    @property
    def dtype(self) -> str:
        return self.operands[(self.data or [0])[0]].dtype

    def changed(self, at: int, **changes: object) -> "Sample":
        operands = (replace(operand, **changes) if n == at else operand for n, operand in enumerate(self.operands))
        return replace(self, operands=tuple(operands))

    def resized(self, shape: Shape) -> "Sample":
        operands = (replace(o, shape=tied_shape(o.shape, self.shape, shape)) for o in self.operands)
        return replace(self, operands=tuple(operands))

    def in_dtype(self, dtype: str) -> "Sample":
        """Operands of the data's type follow it."""
        operands = (replace(o, dtype=dtype) if o.dtype == self.dtype and self._follows(o) else o for o in self.operands)
        return replace(self, operands=tuple(operands))

    @staticmethod
    def _follows(operand: Operand) -> bool:
        return operand.role != "kept" or operand.dtype in FLOATS


@dataclass(frozen=True)
class ValueRange:
    """Of a data operand's own values."""

    low: float
    high: float
    drawn: str  # as `Operand.values`: others like them


@dataclass(frozen=True)
class Example:
    """A call that is known to be valid: from the user's test, from OpInfo, or from the command line."""

    source: str
    sample: Sample
    spreads: dict[int, ValueRange]  # by operand
    scalars: Scalars  # those that the reference follows; None for an optional one that is left out
    defaults: Scalars = ()
    edges: tuple[float, ...] = ()  # of the operator's domain
    tolerance: Tolerance | None = None  # the test's
    no_reference: str | None = None  # why it can be compared only with itself
    is_recorded: bool = False  # its reference was taken from the test's torch calls
    fixed: str | None = None  # why its values and shapes cannot be varied
    later_tolerances: tuple[Tolerance | None, ...] = ()  # of the outputs after the first
    uncompared: tuple[str, ...] = ()  # outputs that have no reference


@dataclass(frozen=True)
class Guess:
    """A mistaken reading of the operator's arguments, under which the reference might give the device's result."""

    kind: str
    text: str
    order: tuple[int, ...] = ()  # which operand stands in each place
    scalars: Scalars = ()
    through: tuple[int, str] | None = None  # an operand, and a function of torch that it passes through first
    clip: Literal["min", "max"] | None = None  # the result, at 0
    saved: Literal["input", "output", "output twice"] | None = None  # what backward gets in place of the other


@dataclass
class Answer:
    """`refused`: the operator raised an error. `invalid`: there is no reference, or the call could not be made."""

    verdict: Literal["right", "wrong", "wrong-type", "refused", "invalid", "fault", "hang"]
    detail: str = ""
    is_mild: bool = False  # it is wrong only in which kind of NaN or infinity it gives, or at a pole
    is_garbage: bool = False  # far from the reference, or not finite where that is
    digest: int = 0  # equal for equal outputs
    ulps: float = 0.0  # the largest error
    output: int = 0  # the one that is wrong
    dtype: str = ""
    expected_dtype: str = ""
    tolerance: Tolerance = field(default_factory=Tolerance)  # that it was held to
    other_zeros: int = 0  # whose sign differs from the reference's
    flushed: int = 0  # zeros in place of subnormal numbers
    misses_stated: bool = False  # by the test's own tolerance
    below_ulp: float = 0.0  # the share of the elements for which that tolerance is less than one ULP
    launches: list[Launch] = field(default_factory=list)
    tile: int = 0  # the most elements that one store held
    on_cpu: str | None = None  # an operation that the device leaves to the CPU
    seconds: float = 0.0

    @property
    def fails(self) -> bool:
        return self.verdict in ("wrong", "wrong-type", "fault", "hang")

    @property
    def passes(self) -> bool:
        return self.verdict == "right"

    @property
    def blocks(self) -> int:
        return max((launch.blocks for launch in self.launches), default=0)
