"""What a dry run saw."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ...core.messages import NOTHING, Message
from ...core.pipes import Pipe
from ..cpp.syntax import Node
from .values import OPAQUE, Tensor, Term, UbBuffer, dtype_of


class Span(NamedTuple):
    """Bytes of a tensor, or of a buffer with its slots laid end to end."""

    home: UbBuffer | Tensor
    begin: int
    end: int

    @property
    def bytes(self) -> int:
        return self.end - self.begin

    def overlaps(self, other: "Span") -> bool:
        return self.home is other.home and self.begin < other.end and other.begin < self.end

    def covers(self, other: "Span") -> bool:
        return self.begin <= other.begin and other.end <= self.end


@dataclass(eq=False)
class DryStep:
    """A copy, a vector call or a scalar access. A place whose extent is unknown is left out."""

    node: Node
    name: str
    pipe: Pipe
    element: str
    reads: list[Span] = field(default_factory=list)
    writes: list[Span] = field(default_factory=list)
    term: Term = OPAQUE  # what it writes
    count: int | None = None  # the elements that it is asked for
    dropped: int = 0  # those of them that DataCopy leaves out
    lanes: int | None = None  # how many leading elements of its sources hold data, if that is fewer
    padding: tuple[int, float] | None = None  # of a load that pads: the elements of data, and the value after them
    mixed_with: "DryStep | None" = None  # a later write that lies within its source
    bound_at: Node | None = None
    is_atomic: bool = False


class Signal(NamedTuple):
    """An ordering between pipes: `set` and `wait` are the halves of an event, and `join` is both at once."""

    action: Literal["set", "wait", "join"]
    source: Pipe | None  # None for every pipe
    target: Pipe
    key: Any = None


# The scalar unit waits for every pipe, so all that follows comes after all that went before.
FULL_BARRIER = Signal("join", None, Pipe.S)


class Narrowing(NamedTuple):
    """A value that does not fit where it is put."""

    node: Node
    value: int
    into: Message  # a type, or a field of an instruction
    largest: int


@dataclass
class CoreRun:
    """What one core did."""

    index: int
    steps: list[DryStep | Signal] = field(default_factory=list)
    buffers: list[UbBuffer] = field(default_factory=list)
    ub_bytes: int = 0  # at the peak
    finished: bool = False
    is_exact: bool = True  # whether every store's place is known

    @property
    def work(self) -> list[DryStep]:
        return [step for step in self.steps if isinstance(step, DryStep)]


@dataclass
class LaunchRun:
    """One launch, with those of its cores that were followed."""

    node: Node
    kernel: str
    blocks: int
    arguments: list[Any]
    cores: list[CoreRun] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return len(self.cores) == self.blocks and all(core.finished and core.is_exact for core in self.cores)


@dataclass
class DryRun:
    """One call of the host function."""

    shape: tuple[int, ...]
    element: str
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)  # those returned
    launches: list[LaunchRun] = field(default_factory=list)
    narrowings: list[Narrowing] = field(default_factory=list)
    divisions: dict[Node, tuple[int, int]] = field(default_factory=dict)  # the operands of each `/` and `%`
    stuck: Message = NOTHING  # why it could not be followed to the end

    @property
    def is_whole(self) -> bool:
        return bool(self.launches) and not self.stuck and all(launch.is_whole for launch in self.launches)

    @property
    def cores(self) -> list[CoreRun]:
        return [core for launch in self.launches for core in launch.cores]

    @property
    def dtype(self) -> str:
        return dtype_of(self.element)

    @property
    def label(self) -> str:
        return f"{self.dtype}{list(self.shape)}"
