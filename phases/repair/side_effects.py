"""Tells an edit that mends a fault from one that only covers it up.

Many edits make a case pass: give all the work to one core, let every core compute too much, or
change a length that was right. The real repair is the one that leaves the rest of the run as it was.
"""

import math

from ...core.messages import Message, say
from ...core.trace import Hazard
from ...core.trial import Outcome, TestResult

# Harmless in themselves, but no sign of a good repair even if the faulty run had them too.
_SLOPPY = frozenset({"core-race", "gm-write-in-padding", "short-copy", "ub-over-capacity"})
_STRAYING = frozenset({"gm-write-in-padding", "ub-overrun"})
_MISUSING = frozenset({"use-after-free", "foreign-tensor"})
FEW_CORES = 3
_MORE_WORK = 1.25  # times the bytes stored; padding adds less


def blemishes(repaired: Outcome, faulty: Outcome) -> int | None:
    """How many things a passing edit disturbs. None if it only steers round the fault, which is never a repair."""
    if _overrun_stays(repaired.hazards, faulty.hazards):
        return None
    known = {hazard.kind for hazard in faulty.hazards}
    count = len({hazard.kind for hazard in repaired.hazards if hazard.kind != "shared-line"} - (known - _SLOPPY))
    if faulty.ub_excess or not _spread(faulty)[0] or any(hazard.fatal for hazard in faulty.hazards):
        return count  # the layout has to change, or the run was cut short or stored nothing, and is no yardstick
    (cores, share), (new_cores, new_share) = _spread(faulty), _spread(repaired)
    if new_cores == 1 and cores > FEW_CORES:
        return None
    if any(hazard.kind == "core-race" for hazard in repaired.hazards) and new_share > _MORE_WORK * share:
        return None  # every core does its neighbour's work as well
    # More cores that each do as much as before fill a gap. Cores that each do far less, or far more, are
    # another tiling, in which the faulty path may simply not be taken.
    growth = new_cores / max(cores, 1)
    is_retiled = abs(new_cores - cores) > FEW_CORES and not (
        0.8 <= growth <= 1.25 or 0.9 <= new_share / max(share, 1) <= 1.1
    )
    if is_retiled and not 0.5 <= growth <= 1:
        return None
    layouts = [[(b.slots, b.bytes) for launch in run.launches for b in launch.buffers] for run in (faulty, repaired)]
    idles = repaired.blocks - new_cores > faulty.blocks - cores + FEW_CORES
    idles |= new_cores == 1 < cores
    return count + (is_retiled or idles) + (layouts[0] != layouts[1] and "ub-overrun" not in known)


def evasion(after: list[TestResult], before: list[TestResult], cores: int) -> Message | None:
    """How a patch steers round the fault, if the whole test shows that it does."""
    used, was = (max((result.blocks for result in results), default=0) for results in (after, before))
    if min(was, cores) > FEW_CORES and used < min(was, cores) / 4:
        return say("it gives up most of the cores")
    if used > max(cores, was):
        return say("it launches more blocks than there are cores")
    stored = {result.test: _most_stored(result) for result in before if result.is_clean_pass}
    raced = [result for result in after if any(hazard.kind == "core-race" for hazard in result.hazards)]
    stores_more = any(_most_stored(result) > _MORE_WORK * stored.get(result.test, math.inf) for result in raced)
    if stores_more or any(result.is_redundant for result in after):
        return say("the cores do each other's work")
    had, left = ([h for result in results for h in result.hazards] for results in (before, after))
    if _overrun_stays(left, had):
        return say("a write still leaves its buffer")
    # A run that was cut short may have had them all along.
    brought = set() if any(h.fatal for h in had) else {h.kind for h in left} - {h.kind for h in had}
    if _STRAYING & brought:
        return say("an access now leaves its tensor or buffer")
    if _MISUSING & brought:
        return say("it uses a tensor that was freed, or that is another queue's")
    return None


def _most_stored(result: TestResult) -> int:
    return max((launch.stored_bytes for launch in result.launches), default=0)


def _overrun_stays(left: list[Hazard], had: list[Hazard]) -> bool:
    did_harm = any(hazard.kind == "ub-overrun" and hazard.is_error for hazard in had)
    return did_harm and any(hazard.kind == "ub-overrun" and hazard.facts["write"] for hazard in left)


def retiles(after: list[TestResult], before: list[TestResult]) -> bool:
    """Whether a test that passed gets other blocks now, or one gets far more than any had."""
    blocks = {result.test: result.blocks for result in before if not result.is_failure}
    most = max((result.blocks for result in before), default=0)
    return any(blocks.get(r.test, r.blocks) != r.blocks or r.blocks > 2 * most > 2 * FEW_CORES for r in after)


def _spread(run: Outcome) -> tuple[int, float]:
    """How many cores store anything, and how many bytes each does on average."""
    cores = max((launch.storing_cores for launch in run.launches), default=0)
    return cores, run.stored_bytes / max(cores, 1)
