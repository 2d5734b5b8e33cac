"""What a rule may ask of a run, whether that was worked out from the source or traced."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ....core.messages import Message
from ....core.pipes import Event
from ....instrument.cpp.syntax import Node


class Unchecked(Exception):
    """A rule lacks the evidence that it needs. Its matches so far still count."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


class ShortCopy(NamedTuple):
    """A DataCopy that moves fewer elements than it is asked for."""

    node: Node
    asked: int
    moved: int


class BufferSize(NamedTuple):
    """A buffer, as its InitBuffer sets it up."""

    name: str
    made_at: Node
    slots: int
    bytes: int  # of one slot


class BufferOverrun(NamedTuple):
    """A call that writes past the end of its buffer."""

    buffer: BufferSize
    node: Node
    call: str
    end: int  # in bytes, from the start of the slot


class StoreOverrun(NamedTuple):
    """A store that ends beyond its tensor and the padding behind that."""

    node: Node
    end: int  # in elements, as is the size
    size: int


class Collision(NamedTuple):
    """Two cores that store the same element of an output."""

    node: Node
    bound_at: Node | None
    cores: tuple[int, int]
    element: int


class BufferRace(NamedTuple):
    """Two calls on different pipes that share bytes of UB, of which the later can overtake the earlier."""

    earlier: Node
    earlier_call: str
    later: Node
    later_call: str
    event: Event  # that would order them
    buffer: str  # empty for a tensor that was placed by its address


class Truncation(NamedTuple):
    """A value that does not fit its field or its variable."""

    node: Node
    value: int
    into: Message
    largest: int


class UbUse(NamedTuple):
    """The buffers of one core, and the bytes that they take at the peak."""

    buffers: list[BufferSize]
    bytes: int


class GmAccess(NamedTuple):
    """Bytes of a tensor that one core loads or stores."""

    begin: int
    end: int
    core: int
    node: Node
    bound_at: Node | None  # the SetGlobalBuffer call, if it is known
    drops_tail: bool  # it is a DataCopy that rounded its length down

    def overlaps(self, other: "GmAccess") -> bool:
        return self.begin < other.end and other.begin < self.end


class Uncovered(NamedTuple):
    """Elements of a tensor that no access covers."""

    first: int
    last: int
    end: int  # in bytes
    before: GmAccess | None

    @property
    def is_dropped_tail(self) -> bool:
        """Whether it starts with what a DataCopy rounded away."""
        return self.before is not None and self.before.drops_tail


@dataclass(eq=False)
class TensorUse:
    """The loads from an input, or the stores to an output."""

    name: str
    bytes: int
    element_bytes: int
    accesses: list[GmAccess]  # by where they begin

    @cached_property
    def first_gap(self) -> Uncovered | None:
        reach, before, end = 0, None, self.bytes
        for access in self.accesses:
            if access.begin > reach:
                end = min(end, access.begin)
                break
            if access.end > reach:
                reach, before = access.end, access
        if reach >= end:
            return None
        return Uncovered(reach // self.element_bytes, end // self.element_bytes - 1, end, before)


class RunView(ABC):
    """One call of the operator. A question that this run cannot answer raises `Unchecked`."""

    label: str  # its type and shape
    blocks: int  # of its last launch
    launch: Node | None  # that launch in the source
    row_length: int
    # The operands of each `/` and `%`. None if the arithmetic was not seen, as in a trace.
    divisions: dict[Node, tuple[int, int]] | None

    @abstractmethod
    def short_copies(self) -> Iterator[ShortCopy]: ...

    @abstractmethod
    def buffer_overruns(self) -> Iterator[BufferOverrun]: ...

    @abstractmethod
    def store_overruns(self) -> Iterator[StoreOverrun]: ...

    @abstractmethod
    def collisions(self) -> Iterator[Collision]: ...

    @abstractmethod
    def races(self) -> Iterator[BufferRace]: ...

    @abstractmethod
    def truncations(self) -> Iterator[Truncation]:
        """Yields the values that do not fit a field or a variable of at most 16 bits."""

    @abstractmethod
    def ub_uses(self) -> Iterator[UbUse]: ...

    @abstractmethod
    def incomplete_outputs(self) -> Iterator[tuple[TensorUse, Uncovered]]:
        """Yields the outputs that the kernel is meant to fill and does not, each with its first gap."""

    @abstractmethod
    def inputs(self) -> list[TensorUse]:
        """Returns the inputs that are read at all. It is for runs whose outputs are complete."""

    @abstractmethod
    def must_be_read_whole(self, tensor: TensorUse) -> bool:
        """Tells an input of which every element matters from one such as a table."""
