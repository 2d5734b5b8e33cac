"""The calls that `stress` makes, described without their tensors, and what came of them."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

from .case import Shape, TensorInfo, tied_shape
from .dtypes import FLOATS
from .kinds.kind import Kind
from .messages import NOTHING, Message, listed, say, verbatim
from .tolerance import Tolerance
from .trace import Hazard, Launch
from .trial import Conditions

# How a tensor lies in its storage.
MemoryLayout = Literal["plain", "transposed", "sliced", "padded", "offset", "expanded"]
_LAYOUT_WORDS = {
    "transposed": say("transposed"),
    "sliced": say("sliced"),
    "padded": say("padded"),
    "offset": say("offset"),
    "expanded": say("expanded"),
}
# Only `data` gets other values. `kept` is for indices and masks, and `output` is room for a result.
Role = Literal["data", "kept", "output"]
# What a call looks at. `copy` only takes the first input to the device and back.
Mode = Literal["forward", "gradients", "autocast", "scaler", "copy"]
# Real arguments by their names. None stands for an optional one that is left out.
Scalars = tuple[tuple[str, float | None], ...]


@dataclass(frozen=True)
class Operand(TensorInfo):
    """A tensor argument of a sample, with what it takes to make its values."""

    contiguous: bool = field(default=True, init=False)  # follows from `layout`
    _: KW_ONLY
    name: str
    role: Role
    values: str | None = None  # an expression in `{shape}`; None: the example's own, repeated to fit
    planted: tuple[float, ...] = ()  # special values, which are spread among the others
    zero_row: bool = False
    layout: MemoryLayout = "plain"
    is_written: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "contiguous", self.layout in ("plain", "offset"))

    @property
    def description(self) -> Message:
        """Its type and shape, and whatever is unusual about it."""
        remarks = []
        if self.layout != "plain":
            remarks.append(_LAYOUT_WORDS[self.layout])
        if self.zero_row:
            remarks.append(say("with a row of zeros"))
        if self.planted:
            remarks.append(say("with {values}", values=listed(f"{value:g}" for value in self.planted)))
        tensor = TensorInfo(self.shape, self.dtype)
        if not remarks:
            return verbatim(tensor)
        return say("{tensor} ({remarks})", tensor=tensor, remarks=listed(remarks, "; "))


@dataclass(frozen=True)
class Sample:
    """One call, as a variation of an example."""

    example: int  # the number of that example
    operands: tuple[Operand, ...]
    scalars: Scalars = ()  # those that differ from the example's
    seed: int = 0
    mode: Mode = "forward"
    poison: tuple[int, float] = (0, math.inf)  # for `scaler`: an element of the output, and its gradient
    conditions: Conditions = field(default_factory=Conditions)

    @property
    def description(self) -> Message:
        operands = [operand.description for operand in self.operands]
        scalars = [f"{name}={value}" for name, value in self.scalars]
        return listed([*operands, *scalars])

    @property
    def data(self) -> list[int]:
        """The positions of the operands whose values may be changed."""
        return [at for at, operand in enumerate(self.operands) if operand.role == "data"]

    @property
    def shape(self) -> Shape:
        """The shape of the largest operand."""
        shapes = [operand.shape for operand in self.operands]
        return max(shapes, key=lambda shape: (math.prod(shape), len(shape)), default=())

    @property
    def dtype(self) -> str:
        """The type of the first data operand, or else of the first operand."""
        first = self.data[0] if self.data else 0
        return self.operands[first].dtype

    def changed(self, at: int, **changes: object) -> "Sample":
        """Returns this sample with other fields in one of its operands."""
        operands = list(self.operands)
        operands[at] = replace(operands[at], **changes)
        return replace(self, operands=tuple(operands))

    def resized(self, shape: Shape) -> "Sample":
        """Returns this sample with the largest operand in another shape. The others follow where they matched it."""
        operands = [replace(operand, shape=tied_shape(operand.shape, self.shape, shape)) for operand in self.operands]
        return replace(self, operands=tuple(operands))

    def in_dtype(self, dtype: str) -> "Sample":
        """Returns this sample with its data in another type. Operands of the data's type follow, but for indices."""
        operands = []
        for operand in self.operands:
            is_index = operand.role == "kept" and operand.dtype not in FLOATS
            if operand.dtype == self.dtype and not is_index:
                operand = replace(operand, dtype=dtype)
            operands.append(operand)
        return replace(self, operands=tuple(operands))


@dataclass(frozen=True)
class ValueRange:
    """The range of a data operand's own values."""

    low: float
    high: float
    drawn: str  # as `Operand.values`: other values like them

    @property
    def is_constant(self) -> bool:
        return self.low == self.high


@dataclass(frozen=True)
class ExampleCall:
    """A call that is known to be valid: from the user's test, from OpInfo, or from the command line."""

    source: Message  # where it comes from
    sample: Sample
    ranges: dict[int, ValueRange]  # by the position of each data operand
    scalars: Scalars  # those that the reference follows
    _: KW_ONLY
    test: str = ""  # the id of the test that made it
    defaults: Scalars = ()
    edges: tuple[float, ...] = ()  # of the operator's domain
    tolerance: Tolerance | None = None  # the test's
    later_tolerances: tuple[Tolerance | None, ...] = ()  # of the outputs after the first
    no_reference: Message | None = None  # why it can be compared only with itself
    is_recorded: bool = False  # its reference was taken from the test's torch calls
    fixed: Message | None = None  # why its values and shapes cannot be varied
    uncompared: tuple[str, ...] = ()  # outputs that have no reference


@dataclass(frozen=True)
class Guess:
    """A mistaken reading of the operator's arguments, under which the reference might give the device's result."""

    kind: Kind
    description: Message
    _: KW_ONLY
    identity: tuple[object, ...]  # equal for the same mistake, whatever the sample
    order: tuple[int, ...] = ()  # which operand stands in each place
    scalars: Scalars = ()
    through: tuple[int, str] | None = None  # an operand, and a function of torch that it passes through first
    clip: Literal["min", "max"] | None = None  # the result, at 0
    saved: Literal["input", "output", "output twice"] | None = None  # what backward gets in place of the other


@dataclass
class Answer:
    """What came of a sample.

    `refused`: the operator raised an error. `invalid`: there is no reference, or the call could not be made. Such an
    answer neither passes nor fails.
    """

    verdict: Literal["right", "wrong", "wrong-type", "refused", "invalid", "fault", "hang"]
    detail: Message = NOTHING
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
    def is_decided(self) -> bool:
        """Whether the call was made and judged."""
        return self.passes or self.fails

    @property
    def hazards(self) -> list[Hazard]:
        return [hazard for launch in self.launches for hazard in launch.hazards]

    @property
    def blocks(self) -> int:
        return max((launch.blocks for launch in self.launches), default=0)
