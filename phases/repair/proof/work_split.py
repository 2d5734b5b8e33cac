"""How a run divides its work among cores and tiles, and what a patch has changed about that."""

from collections.abc import Iterable
from dataclasses import dataclass

from ....core.kinds.memory import (
    GM_WRITE_IN_PADDING,
    GM_WRITE_OVERRUN,
    UB_FAULT,
    UB_OVER_CAPACITY,
    UB_OVERRUN,
    UNWRITTEN_OUTPUT,
)
from ....core.kinds.ordering import CORE_RACE
from ....core.kinds.tiling import TRUNCATED
from ....core.pipes import COPY_PIPES
from ....core.trace import Transfer
from ....core.trial import Outcome, TestResult

# Something does not fit: in UB, in its buffer, or in a field of an instruction.
_LACK_OF_ROOM = frozenset({UB_OVER_CAPACITY, UB_OVERRUN, UB_FAULT, TRUNCATED})
# The cores' ranges overlap, leave a gap, or go past the end.
_BAD_COVER = frozenset({CORE_RACE, UNWRITTEN_OUTPUT, GM_WRITE_IN_PADDING, GM_WRITE_OVERRUN})


def lacks_room(run: Outcome) -> bool:
    """Tells whether something did not fit in UB, in its buffer or in its field."""
    return any(hazard.kind in _LACK_OF_ROOM for hazard in run.hazards)


def storing_cores(runs: Iterable[Outcome | TestResult]) -> int:
    """Returns the most cores that share the work of any launch. A launched core that stores nothing is idle."""
    return max((launch.storing_cores for run in runs for launch in run.launches), default=0)


@dataclass(frozen=True)
class Traffic:
    """What a run's copies move in one direction."""

    total_bytes: int
    single_row_bytes: int  # those moved by copies of one row
    strided_sites: int  # copies in the source that move several rows at once

    @staticmethod
    def of(transfers: list[Transfer]) -> "Traffic":
        return Traffic(
            total_bytes=sum(transfer.bytes * transfer.count for transfer in transfers),
            single_row_bytes=sum(transfer.bytes for transfer in transfers if transfer.count == 1),
            strided_sites=len({transfer.site.key for transfer in transfers if transfer.count > 1}),
        )


@dataclass(frozen=True)
class WorkSplit:
    """How one run divides its work, and whether that went well."""

    blocks: int
    copies: int  # executed, from and to GM, on all cores together
    loops: bool  # some core has more than one tile
    stored_bytes: int
    buffer_bytes: int
    has_stopped: bool  # it crashed, hung or faulted, so the other figures are of only a part
    exceeds_ub: bool
    lacks_room: bool  # in UB, in a buffer or in a field
    has_bad_cover: bool  # stores overlap, leave a gap or go astray
    traffic: tuple[Traffic, Traffic] | None  # of the loads and of the stores, if every transfer was recorded

    @staticmethod
    def of(run: Outcome) -> "WorkSplit":
        instructions = [instruction for launch in run.launches for instruction in launch.instructions]
        traffic = None
        if all(launch.transfers is not None for launch in run.launches):
            transfers = [transfer for launch in run.launches for transfer in launch.transfers or ()]
            loads = Traffic.of([transfer for transfer in transfers if not transfer.write])
            stores = Traffic.of([transfer for transfer in transfers if transfer.write])
            traffic = (loads, stores)
        return WorkSplit(
            blocks=run.blocks,
            copies=sum(instruction.executions for instruction in instructions if instruction.pipe in COPY_PIPES),
            loops=any(launch.loops for launch in run.launches),
            stored_bytes=run.stored_bytes,
            buffer_bytes=run.buffer_bytes,
            has_stopped=bool(run.fatal_kinds),
            exceeds_ub=run.ub_excess is not None,
            lacks_room=lacks_room(run),
            has_bad_cover=any(hazard.kind in _BAD_COVER for hazard in run.hazards),
            traffic=traffic,
        )


@dataclass(frozen=True)
class SplitChange:
    """The work split of one call, without a patch and with it."""

    before: WorkSplit
    after: WorkSplit

    @staticmethod
    def of(before: Outcome, after: Outcome) -> "SplitChange":
        return SplitChange(WorkSplit.of(before), WorkSplit.of(after))

    @property
    def has_other_tiles(self) -> bool:
        """Tells whether the work is cut into other pieces."""
        return self.before.blocks != self.after.blocks or self.before.copies != self.after.copies

    @property
    def has_fewer_tiles(self) -> bool:
        return self.after.blocks < self.before.blocks or self.after.copies < self.before.copies

    @property
    def makes_room(self) -> bool:
        """Tells whether something did not fit, and the patch asks for no more room.

        A larger tile would only hide an overrun.
        """
        if self.before.exceeds_ub:
            return True
        return self.before.lacks_room and self.after.buffer_bytes <= self.before.buffer_bytes

    @property
    def fills_a_gap(self) -> bool:
        """Tells whether the old blocks ran to their end, and were too few for all that is to be stored."""
        before, after = self.before, self.after
        return not before.has_stopped and before.blocks < after.blocks and before.stored_bytes < after.stored_bytes

    @property
    def only_regroups(self) -> bool:
        """Tells whether other blocks store just as much as the old, which had no gap, overlap or stray access.

        Then their number was not the fault, and another only changes which pieces of the work meet on one core.
        """
        before, after = self.before, self.after
        if before.has_stopped or before.lacks_room or before.has_bad_cover:
            return False
        return before.blocks != after.blocks and 0 < before.stored_bytes == after.stored_bytes

    @property
    def drops_strides(self) -> bool:
        """Tells whether a copy of several rows has become many of one, so that its strides are never used."""
        before, after = self.before, self.after
        if before.traffic is None or after.traffic is None or before.has_stopped or after.copies <= before.copies:
            return False
        for old, new in zip(before.traffic, after.traffic, strict=True):
            is_row_by_row = new.strided_sites < old.strided_sites and new.single_row_bytes > old.single_row_bytes
            if is_row_by_row and new.total_bytes >= old.total_bytes:
                return True
        return False
