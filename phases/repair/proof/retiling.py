"""Refuses patches that only divide the work another way, so that the faulty path is not taken."""

from collections.abc import Sequence

from ....core.operator import Sources
from ....core.trial import Outcome, TestResult
from ..side_effects import FEW_CORES
from .axes import elements_of
from .challenges import Arena, Tried
from .edit_scope import EditScope
from .sizes import CAPACITY, Sizes, shapes_of

_COPYING = ("MTE2", "MTE3")
_OF_A_BAD_SPLIT = CAPACITY | {"core-race", "never-written", "gm-write-in-padding", "gm-write-overrun"}
_REPEAT = 256  # bytes
_MOST_COMPARED = 3  # of the largest shapes, to see how many cores the operator used


def lacked_capacity(before: Outcome, after: Outcome) -> bool:
    """Whether something did not fit, and the patch asks for no more room. A larger tile would only hide an overrun."""
    if before.ub_excess:
        return True
    return any(hazard.kind in CAPACITY for hazard in before.hazards) and after.buffer_bytes <= before.buffer_bytes


def has_no_real_tile(runs: Sequence[Outcome | TestResult]) -> bool:
    """Whether no buffer ever holds a whole repeat. That makes room by giving up the vector unit."""
    return all(buffer.bytes < _REPEAT for run in runs for launch in run.launches for buffer in launch.buffers)


def copies_row_by_row(before: Outcome, after: Outcome) -> bool:
    """Whether a copy of several rows has become many of one, so that its strides are never used."""
    traces = [[launch.transfers for launch in run.launches] for run in (before, after)]
    if any(None in trace for trace in traces) or any(hazard.fatal for hazard in before.hazards):
        return False
    for write in (False, True):
        old, new = ([t for transfers in trace for t in transfers or () if t.write == write] for trace in traces)
        strided = [len({t.site.key for t in transfers if t.count > 1}) for transfers in (old, new)]
        moved = [sum(t.bytes * t.count for t in transfers) for transfers in (old, new)]
        by_single_rows = [sum(t.bytes for t in transfers if t.count == 1) for transfers in (old, new)]
        is_unstrided = strided[1] < strided[0] and by_single_rows[1] > by_single_rows[0]
        if is_unstrided and moved[1] >= moved[0] and _copies(after) > _copies(before):
            return True
    return False


def avoids_the_loop(before: Outcome, after: Outcome, tried: Sequence[Tried]) -> bool:
    """Whether each core now has a single tile, and every shape that still gives one a second is wrong."""
    looping = [one for one in tried if one.after.status != "invalid" and _loops(one.after)]
    return _loops(before) and not _loops(after) and bool(looping) and all(one.fails for one in looping)


def gives_up_cores(
    arena: Arena, tried: Sequence[Tried], before: Sequence[TestResult], after: Sequence[TestResult]
) -> bool:
    """Whether the work stays with one core, or a few, at every size. A launched core that stores nothing is idle."""
    passing = [one for one in tried if one.after.passed]
    used = _storing([*after, *(one.after for one in passing)])
    if not used or used >= arena.backend.cores / 4:
        return False
    largest = sorted(passing, key=lambda one: -elements_of(shapes_of(one)))[:_MOST_COMPARED]
    was = min(arena.backend.cores, _storing([*before, *arena.before([one.challenge for one in largest])]))
    return used == 1 < was or (was > FEW_CORES and used < was / 4)


def splits_anew(before: Sequence[TestResult], after: Sequence[TestResult]) -> bool:
    """Whether a test that passed has its work shared among another number of cores, or launches more blocks."""
    passed = {result.test: result for result in before if result.is_clean_pass}
    pairs = [(passed[result.test], result) for result in after if result.test in passed]
    return any(_storing([old]) != _storing([new]) or new.blocks > old.blocks for old, new in pairs)


def outnumbers_cores(arena: Arena, tried: Sequence[Tried]) -> bool:
    """Whether some shape gets more blocks than there are cores, where none of those did before."""
    crowded = [one.challenge for one in tried if one.after.blocks > arena.backend.cores][:_MOST_COMPARED]
    blocks = [outcome.blocks for outcome in arena.before(crowded)]
    return bool(blocks) and 0 < max(blocks) <= arena.backend.cores


def covered_the_output(before: Outcome, after: Outcome) -> bool:
    """Whether the old blocks stored just as much as the new, with no gap, overlap or stray access.

    Then their number was not the fault, and another only changes which pieces of the work meet on one core.
    """
    is_split_amiss = any(hazard.fatal or hazard.kind in _OF_A_BAD_SPLIT for hazard in before.hazards)
    return 0 < before.stored_bytes == after.stored_bytes and not is_split_amiss and before.blocks != after.blocks


def left_work_undone(before: Outcome, after: Outcome) -> bool:
    """Whether the old blocks ran to their end, and were too few for all that is to be stored."""
    has_ended = not any(hazard.fatal for hazard in before.hazards)
    return has_ended and before.blocks < after.blocks and before.stored_bytes < after.stored_bytes


def is_free_choice(
    arena: Arena, start: Sources, sizes: Sizes, scope: EditScope, runs: Sequence[Outcome], tests: Sequence[TestResult]
) -> bool:
    """Whether the tile or the number of cores that the patch changes was as good as the new one.

    A count can be the fault itself: host and kernel disagree on it, or it is no whole number of blocks. Then the old
    count fails wherever it comes into play, and the new one passes at every size. `runs` are the failing case with
    and without the patch, and `start` the sources without it.
    """
    after, before = runs
    tried = [one for one in sizes.tried if one.challenge.is_judged and one.after.status != "invalid"]
    has_passed = any(result.is_clean_pass for result in tests)
    is_retiled = _tiling(after) != _tiling(before) or any(hazard.fatal for hazard in before.hazards)
    if not tried or sizes.has_untried_axis:
        is_fewer = _copies(after) < _copies(before) or after.blocks < before.blocks
        return is_retiled and (has_passed or is_fewer)
    pairs = list(zip(tried, arena.run(start, [one.challenge for one in tried]), strict=True))
    for one, old in pairs:
        is_in_play = _loops(old) or (old.blocks > 1 and old.blocks != one.after.blocks)
        if one.after.passed and old.passed and is_in_play and _tiling(old) != _tiling(one.after):
            return True
    if scope.count != "fixed" or not (has_passed or any(old.passed for _, old in pairs)):
        return False
    if _loops(before) and not any(_loops(one.after) for one in tried if one.after.passed):
        return True
    aligned = [(one, old) for one, old in pairs if one.fails and sizes.domain.is_aligned(shapes_of(one))]
    return is_retiled and any(
        sizes.is_about_size(one) and not (old.ub_excess and one.after.ub_excess) for one, old in aligned
    )


def _storing(runs: Sequence[Outcome | TestResult]) -> int:
    return max((launch.storing_cores for run in runs for launch in run.launches), default=0)


def _copies(run: Outcome) -> int:
    return sum(use.executions for launch in run.launches for use in launch.instructions if use.pipe in _COPYING)


def _loops(run: Outcome) -> bool:
    return any(launch.loops for launch in run.launches)


def _tiling(run: Outcome) -> tuple[int, int]:
    return run.blocks, _copies(run)
