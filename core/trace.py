"""What a backend saw of a kernel launch."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .finding import Location
from .kinds.kind import Harm, HazardKind
from .kinds.run import TOO_SLOW
from .pipes import Event, Pipe


@dataclass(eq=False)
class Site:
    """An API call, told apart from the same line reached through other callers."""

    key: int
    offsets: tuple[int, ...]
    frames: tuple[Location, ...] = ()  # the user's lines, innermost first

    @property
    def location(self) -> Location | None:
        return self.frames[0] if self.frames else None


@dataclass
class Hazard:
    """Something suspect that a backend observed in a launch. Its kind says when that is an error."""

    kind: HazardKind
    site: Site
    other: Site | None
    core: int
    tile: int  # negative for calls that are not counted
    occurrences: int
    facts: dict[str, Any]
    fatal: bool = False
    # For a race, how many output elements another legal schedule changes; otherwise how many wrong ones it reaches.
    changed_elements: int = 0
    is_predicted: bool = False  # worked out from the source, where nothing is traced; never an error

    @property
    def is_race(self) -> bool:
        return self.kind.is_race

    @property
    def is_note(self) -> bool:
        return self.kind.harm is Harm.NOTE

    @property
    def is_error(self) -> bool:
        if self.kind.is_gap:
            return False
        return self.fatal or self.changed_elements > 0 or self.kind.harm is Harm.ALWAYS

    @property
    def event(self) -> Event:
        """Returns the event that a race between pipes lacks, or that a hazard of flags is about."""
        return Event(Pipe(self.facts["from"]), Pipe(self.facts["to"]))

    @property
    def place(self) -> tuple[object, ...]:
        """Returns its kind and its calls, which stay the same whether or not it has been shown to matter."""
        return self.kind, self.site.key, self.other.key if self.other else None

    @property
    def identity(self) -> tuple[object, ...]:
        """Returns what two reports of the same hazard have in common, on whichever core or tile."""
        return *self.place, self.is_error


@dataclass(frozen=True)
class Instruction:
    """An API call that ran, with how often it did so on all cores together."""

    site: Site
    api: str
    pipe: Pipe
    dtype: str
    executions: int
    approximated: bool
    buffers: tuple[Site | None, ...]  # the InitBuffer calls behind the destination and the two sources


@dataclass(frozen=True)
class Buffer:
    """What one `InitBuffer` set aside: `slots` copies of `bytes` each."""

    site: Site
    address: int
    slots: int
    bytes: int
    space: str = "UB"


@dataclass(frozen=True)
class Transfer:
    """`count` runs of `bytes` read from or written to a GM allocation, starting `step` apart."""

    site: Site
    core: int
    tile: int
    write: bool
    allocation: int
    begin: int
    bytes: int
    step: int
    count: int

    def runs(self) -> list[tuple[int, int]]:
        """Returns the first byte of each run, and the byte after its last."""
        starts = (self.begin + run * self.step for run in range(self.count))
        return [(start, start + self.bytes) for start in starts]


@dataclass(frozen=True)
class Loss:
    """A number that a conversion has changed, in a build with checks around those."""

    conversion: int
    given: float
    kept: int


@dataclass(frozen=True)
class Execution:
    """One instruction, or one flag between cores, as it takes place."""

    site: Site
    api: str
    core: int
    pipe: Pipe
    visit: int  # how often its core had reached the site before


@dataclass
class Launch:
    """One run of a kernel on all its cores. A real device tells only the number of blocks, and what they printed."""

    kernel: str
    blocks: int
    log: str = ""
    library: str = ""  # the file with its code, in which the offsets of its sites lie
    threads: int = 1  # of the host, over which its cores were spread
    storing_cores: int = 0
    stored_bytes: int = 0
    auto_sync: bool = True
    cubes: int = 0  # in each block
    lanes: int = 1  # the vector cores of each block
    has_uncertain_tiling: bool = False  # our Matmul tiler has chosen for it, perhaps otherwise than the vendor's
    has_atomics: bool = field(default=False, kw_only=True)
    reads_poison: bool = False  # it read memory that nothing had written, perhaps harmlessly
    allocations: list[int | None] = field(default_factory=list)  # by argument position
    allocation_bytes: dict[int, int] = field(default_factory=dict, kw_only=True)  # the size of each of those
    sites: list[Site] = field(default_factory=list)
    hazards: list[Hazard] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list, kw_only=True)  # also those of the host code before it
    timeline: list[Execution] = field(default_factory=list, kw_only=True)  # of the block that was asked for
    written: frozenset[int] = frozenset()
    transfers: list[Transfer] | None = None  # None unless every one was recorded
    stores_again: bool = field(default=False, kw_only=True)  # it stores more to some tensor than that holds
    # Of a launch that was left unfinished for want of time: what it had stored, and the cores that had ended.
    stores: list[Transfer] = field(default_factory=list, kw_only=True)
    finished_cores: frozenset[int] = field(default=frozenset(), kw_only=True)

    @property
    def is_mixed(self) -> bool:
        return self.cubes > 0 and self.lanes > 0

    @property
    def needed_seconds(self) -> float | None:
        """How long it would have taken, if it was left unfinished for that."""
        return next((hazard.facts["milliseconds"] / 1000 for hazard in self.hazards if hazard.kind is TOO_SLOW), None)

    @property
    def loops(self) -> bool:
        """Tells whether some core loads more than once from one place in the code."""
        cores = self.blocks * max(self.lanes, 1)
        return any(use.pipe is Pipe.MTE2 and use.executions > cores for use in self.instructions)


@dataclass(frozen=True)
class Placement:
    """Where a contiguous tensor lies in GM."""

    allocation: int
    offset: int
    itemsize: int
    elements: int


@dataclass
class Writes:
    """Which transfer last wrote each element of an output."""

    placement: Placement
    transfers: list[Transfer]
    is_traced: bool = True  # false if they were worked out from the source
    writer: np.ndarray = field(init=False)  # an index into `transfers`, or -1

    def __post_init__(self) -> None:
        self.writer = np.full(self.placement.elements, -1, dtype=np.int32)
        for index, transfer in enumerate(self.transfers):
            for begin, end in transfer.runs():
                self.writer[max(self.element(begin), 0) : max(self.element(end), 0)] = index

    @staticmethod
    def of(launches: list[Launch], placement: Placement | None) -> "Writes | None":
        """Collects the stores to an output. Returns None if the trace cannot tell, as when the host copied it."""
        if placement is None or any(launch.transfers is None for launch in launches):
            return None
        if not any(placement.allocation in launch.allocations for launch in launches):
            return None
        transfers = [transfer for launch in launches for transfer in launch.transfers or ()]
        stores = [transfer for transfer in transfers if transfer.write and transfer.allocation == placement.allocation]
        return Writes(placement, stores)

    def element(self, byte: int) -> int:
        """Returns the element that holds a byte of the allocation."""
        return (byte - self.placement.offset) // self.placement.itemsize

    def store_before(self, element: int) -> Transfer | None:
        """Returns the store that wrote the element or, if none did, the nearest written element before it."""
        writers = self.writer[: element + 1]
        written = writers[writers >= 0]
        return self.transfers[written[-1]] if len(written) else None

    def collisions(self) -> Iterator[tuple[int, int, int, int]]:
        """Yields two cores, and the first and last element of a range that both write."""
        runs = sorted((begin, end, store.core) for store in self.transfers for begin, end in store.runs())
        furthest_end, furthest_core = 0, None
        for begin, end, core in runs:
            if furthest_core is not None and furthest_core != core and begin < furthest_end:
                yield furthest_core, core, self.element(begin), self.element(min(end, furthest_end) - 1)
            if end > furthest_end:
                furthest_end, furthest_core = end, core

    def gaps(self) -> list[tuple[int, int]]:
        """Returns the first and last element of each range that nothing writes."""
        edges = np.flatnonzero(np.diff(self.writer < 0, prepend=False, append=False))
        return [(int(first), int(end) - 1) for first, end in edges.reshape(-1, 2)]

    @property
    def tile_elements(self) -> int:
        """Returns the number of elements in the largest store, which is taken for a full tile."""
        largest = max((store.bytes * store.count for store in self.transfers), default=0)
        return largest // self.placement.itemsize
