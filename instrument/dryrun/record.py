"""What a dry run saw."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..cpp.syntax import Node
from .values import OPAQUE, Buffer, Tensor, Term


class Span(NamedTuple):
    """Bytes of a tensor, or of a buffer with its slots laid end to end."""

    home: Buffer | Tensor
    begin: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.home is other.home and self.begin < other.end and other.begin < self.end


@dataclass(eq=False)
class Step:
    """A copy, a vector call or a scalar access. A place whose extent is unknown is left out."""

    node: Node
    name: str
    pipe: str
    element: str
    reads: list[Span] = field(default_factory=list)
    writes: list[Span] = field(default_factory=list)
    term: Term = OPAQUE  # what it writes
    count: int | None = None  # the elements that it is asked for
    dropped: int = 0  # those of them that DataCopy leaves out
    lanes: int | None = None  # how many leading elements of its sources hold data, if that is fewer
    padding: tuple[int, float] | None = None  # of a load that pads: the elements of data, and the value after them
    mixed_with: "Step | None" = None  # a later write that lies within its source
    bound_at: Node | None = None
    is_atomic: bool = False


class Signal(NamedTuple):
    """`set` and `wait` are the halves of an event; `join` is both at once, with "ALL" for every pipe."""

    action: str
    source: str
    target: str
    key: Any = None


class Narrowing(NamedTuple):
    node: Node
    value: int
    into: str  # a type, or a field of an instruction
    largest: int


@dataclass
class CoreRun:
    index: int
    steps: list[Step | Signal] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    ub_bytes: int = 0  # at the peak
    finished: bool = False
    is_exact: bool = True  # whether every store's place is known

    @property
    def work(self) -> list[Step]:
        return [step for step in self.steps if isinstance(step, Step)]


@dataclass
class LaunchRun:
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
    shape: tuple[int, ...]
    element: str
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)  # those returned
    launches: list[LaunchRun] = field(default_factory=list)
    narrowings: list[Narrowing] = field(default_factory=list)
    divisions: dict[Node, tuple[int, int]] = field(default_factory=dict)  # the operands of each `/` and `%`
    stuck: str = ""

    @property
    def is_whole(self) -> bool:
        return bool(self.launches) and not self.stuck and all(launch.is_whole for launch in self.launches)

    @property
    def cores(self) -> list[CoreRun]:
        return [core for launch in self.launches for core in launch.cores]

    @property
    def label(self) -> str:
        names = {"half": "float16", "float": "float32", "bfloat16_t": "bfloat16"}
        return f"{names.get(self.element, self.element.removesuffix('_t'))}{list(self.shape)}"
