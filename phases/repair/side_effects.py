"""Tells an edit that fixes a fault from one that only covers it up.

Many edits make a case pass: give all the work to one core, let every core compute too much, or
change a length that was right. The real repair is the one that leaves the rest of the run as it was.
"""

import math
from typing import NamedTuple

from ...core.kinds.cube import REFUSED_SETTING
from ...core.kinds.memory import GM_WRITE_IN_PADDING, UB_OVER_CAPACITY, UB_OVERRUN
from ...core.kinds.ordering import CORE_RACE, FOREIGN_TENSOR, SHARED_LINE, USE_AFTER_FREE
from ...core.kinds.tiling import SHORT_COPY
from ...core.messages import Message, say
from ...core.trace import Hazard
from ...core.trial import Outcome, TestResult

# Harmless in themselves, but no sign of a good repair even if the faulty run had them too.
_SLOPPY = frozenset({CORE_RACE, GM_WRITE_IN_PADDING, SHORT_COPY, UB_OVER_CAPACITY})
_STRAYING = frozenset({GM_WRITE_IN_PADDING, UB_OVERRUN})
_MISUSING = frozenset({USE_AFTER_FREE, FOREIGN_TENSOR})

FEW_CORES = 3  # rounding a share up or down gains or loses about so many
_MORE_WORK = 1.25  # times the bytes stored; padding adds less
# The ratios within which a tiling is still the same one: of the cores that store, or of what each of them stores.
_SAME_CORES = (0.8, 1.25)
_SAME_SHARE = (0.9, 1.1)
_FEWER_CORES = (0.5, 1.0)  # another tiling may be right if it only drops cores that had too little to do
_MOST_CORES_GIVEN_UP = 0.75
_FAR_MORE_BLOCKS = 2  # times as many


class _Shares(NamedTuple):
    """How many cores store anything, and how many bytes each does on average."""

    cores: int
    share: float

    @staticmethod
    def of(run: Outcome) -> "_Shares":
        cores = max((launch.storing_cores for launch in run.launches), default=0)
        return _Shares(cores, run.stored_bytes / max(cores, 1))


def count_side_effects(repaired: Outcome, faulty: Outcome) -> int | None:
    """Returns how many things an edit disturbs, or None if it only steers round the fault, which is never a repair."""
    if _overrun_stays(repaired.hazards, faulty.hazards):
        return None
    had, has = {hazard.kind for hazard in faulty.hazards}, {hazard.kind for hazard in repaired.hazards}
    count = len(has - {SHARED_LINE} - (had - _SLOPPY))
    old, new = _Shares.of(faulty), _Shares.of(repaired)
    if faulty.ub_excess or not old.cores or faulty.fatal_kinds:
        return count  # the layout has to change, or the run was cut short or stored nothing, and is no yardstick
    if new.cores == 1 and old.cores > FEW_CORES:
        return None
    if CORE_RACE in has and new.share > _MORE_WORK * old.share:
        return None  # every core does its neighbour's work as well
    is_retiled = _is_another_tiling(old, new)
    if is_retiled and not _is_within(new.cores / old.cores, _FEWER_CORES):
        return None
    more_cores_idle = repaired.blocks - new.cores > faulty.blocks - old.cores + FEW_CORES
    if is_retiled or more_cores_idle or new.cores == 1 < old.cores:
        count += 1
    if UB_OVERRUN not in had and _buffers(repaired) != _buffers(faulty):
        count += 1
    return count


def _is_another_tiling(old: _Shares, new: _Shares) -> bool:
    """Tells whether both the number of cores and each one's share have changed.

    More cores that each do as much as before fill a gap. In another tiling the faulty path may just not be taken.
    """
    if abs(new.cores - old.cores) <= FEW_CORES or _is_within(new.cores / old.cores, _SAME_CORES):
        return False
    return not _is_within(new.share / max(old.share, 1), _SAME_SHARE)


def _is_within(ratio: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= ratio <= bounds[1]


def _buffers(run: Outcome) -> list[tuple[int, int]]:
    return [(buffer.slots, buffer.bytes) for launch in run.launches for buffer in launch.buffers]


def evasion(after: list[TestResult], before: list[TestResult], cores: int) -> Message | None:
    """Returns how a patch steers round the fault, if the whole test shows that it does."""
    blocks, old_blocks = _most_blocks(after), _most_blocks(before)
    old_cores = min(old_blocks, cores)
    if old_cores > FEW_CORES and old_cores - blocks > _MOST_CORES_GIVEN_UP * old_cores:
        return say("it gives up most of the cores")
    if blocks > max(cores, old_blocks):
        return say("it launches more blocks than there are cores")
    if _cores_repeat_work(after, before):
        return say("the cores do each other's work")
    had = [hazard for result in before for hazard in result.hazards]
    left = [hazard for result in after for hazard in result.hazards]
    if _overrun_stays(left, had):
        return say("a write still leaves its buffer")
    brought = {hazard.kind for hazard in left} - {hazard.kind for hazard in had}
    if REFUSED_SETTING in brought and any(result.launches for result in before):
        return say("it gives the tiler a setting that is refused, and so ignored")
    if any(hazard.fatal for hazard in had):
        return None  # a run that was cut short may have had any hazard all along
    if brought & _STRAYING:
        return say("an access now leaves its tensor or buffer")
    if brought & _MISUSING:
        return say("it uses a tensor that was freed, or that is another queue's")
    return None


def retiles(after: list[TestResult], before: list[TestResult]) -> bool:
    """Tells whether a test that passed gets other blocks now, or one gets far more than any had."""
    old = {result.test: result.blocks for result in before if not result.is_failure}
    if any(result.test in old and result.blocks != old[result.test] for result in after):
        return True
    return _most_blocks(before) > FEW_CORES and _most_blocks(after) > _FAR_MORE_BLOCKS * _most_blocks(before)


def _cores_repeat_work(after: list[TestResult], before: list[TestResult]) -> bool:
    stored = {result.test: _most_stored(result) for result in before if result.is_clean_pass}
    for result in after:
        has_race = any(hazard.kind is CORE_RACE for hazard in result.hazards)
        if result.is_redundant or (has_race and _most_stored(result) > _MORE_WORK * stored.get(result.test, math.inf)):
            return True
    return False


def _most_blocks(results: list[TestResult]) -> int:
    return max((result.blocks for result in results), default=0)


def _most_stored(result: TestResult) -> int:
    return max((launch.stored_bytes for launch in result.launches), default=0)


def _overrun_stays(left: list[Hazard], had: list[Hazard]) -> bool:
    did_harm = any(hazard.kind is UB_OVERRUN and hazard.is_error for hazard in had)
    return did_harm and any(hazard.kind is UB_OVERRUN and hazard.facts["write"] for hazard in left)
