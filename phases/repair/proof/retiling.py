"""Refuses edits found by trial that only divide the work another way, so that the faulty path is not taken.

The rules read the work split of the failing case before and after the patch (work_split.py). That alone cannot tell a
count that was the fault from one that hides it, so most of them also read what the patch did on other shapes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ....core.messages import Message, say
from ....core.operator import Sources
from ....core.trial import TestResult
from ..side_effects import FEW_CORES
from .axes import elements_of
from .challenges import Arena, Attack, ChallengeResult
from .checks import Check, Criterion
from .edit_scope import EditScope
from .size_plan import REPEAT_BYTES
from .size_results import ShapeResults, shapes_of
from .work_split import SplitChange, WorkSplit, storing_cores

_MOST_COMPARED = 3  # shapes that are also run without the patch, to see how many cores the operator used
_GIVEN_UP = 1 / 4  # to keep less than this share of the cores is to give them up


def _evasion(how: Message) -> Check:
    return Criterion.NO_EVASION.failed(how)


ONLY_A_COUNT = replace(
    _evasion(say("it only changes a tile, a chunk or a number of cores, and capacity was not the fault")),
    is_free_count=True,
)
# These two need no other shapes, so the proof looks for them before it runs any.
ROW_BY_ROW = _evasion(say("it copies one row at a time, so that the stride between rows is never used"))
UNJUDGED_SPLIT = _evasion(
    say("it changes a split across cores that was right, and there is no reference to judge the new one")
)


def changes_a_passing_split(before: Sequence[TestResult], after: Sequence[TestResult]) -> bool:
    """Tells whether a test that passed has its work shared among another number of cores, or launches more blocks."""
    passed = {result.test: result for result in before if result.is_clean_pass}
    for new in after:
        old = passed.get(new.test)
        if old and (storing_cores([old]) != storing_cores([new]) or new.blocks > old.blocks):
            return True
    return False


@dataclass
class Retiling:
    """All that the rules know of one round's edit."""

    arena: Arena
    scope: EditScope
    start: Sources  # what the edit was applied to
    shapes: ShapeResults
    tests_before: Sequence[TestResult]
    tests_after: Sequence[TestResult]

    @cached_property
    def split(self) -> SplitChange:
        """Returns what the patch changes in the failing case."""
        return SplitChange.of(self.shapes.space.before, self.shapes.space.after)


def gives_up_cores(retiling: Retiling) -> bool:
    """Tells whether the work stays with one core, or a few, at every size."""
    arena, passing = retiling.arena, retiling.shapes.passing
    used = storing_cores([*retiling.tests_after, *(result.after for result in passing)])
    if not used or used >= _GIVEN_UP * arena.backend.cores:
        return False
    largest = sorted(passing, key=lambda result: -elements_of(shapes_of(result)))[:_MOST_COMPARED]
    unpatched = arena.before([result.challenge for result in largest])
    was_used = min(arena.backend.cores, storing_cores([*retiling.tests_before, *unpatched]))
    if used == 1 and was_used > 1:
        return True
    return was_used > FEW_CORES and used < _GIVEN_UP * was_used


def avoids_the_loop(retiling: Retiling) -> bool:
    """Tells whether each core now has a single tile, and every shape that still gives one a second is wrong.

    The loop may have been that of the failing case, or of other tests.
    """
    leaves_the_case = retiling.split.before.loops and not retiling.split.after.loops
    tests_looped = any(result.loops for result in retiling.tests_before)
    leaves_the_tests = tests_looped and not any(result.loops for result in retiling.tests_after)
    if not leaves_the_case and not leaves_the_tests:
        return False
    looping = [result for result in retiling.shapes.results if result.is_valid and WorkSplit.of(result.after).loops]
    return bool(looping) and all(result.fails for result in looping)


def has_no_real_tile(retiling: Retiling) -> bool:
    """Tells whether it makes room with buffers that never hold a whole repeat, which gives up the vector unit."""
    if not retiling.arena.backend.is_emulated or not retiling.split.before.exceeds_ub:
        return False
    runs = [retiling.shapes.space.after, *(result.after for result in retiling.shapes.passing)]
    return all(buffer.bytes < REPEAT_BYTES for run in runs for launch in run.launches for buffer in launch.buffers)


def only_regroups_blocks(retiling: Retiling) -> bool:
    """Tells whether it changes nothing but the number of blocks, although the old ones covered the output."""
    return retiling.scope.only_sets_blocks and retiling.split.only_regroups


def changes_a_free_count(retiling: Retiling) -> bool:
    """Tells whether it only changes a tile or a number of cores, and the old one was as good as the new.

    A count can be the fault itself: something did not fit, host and kernel disagree on it, or it is no whole number of
    blocks. Then the old count fails wherever it comes into play, and the new one passes at every size.
    """
    scope, split, shapes = retiling.scope, retiling.split, retiling.shapes
    if scope.count is None or split.makes_room or (scope.only_sets_blocks and split.fills_a_gap):
        return False
    has_passing_test = any(result.is_clean_pass for result in retiling.tests_before)
    is_retiled = split.has_other_tiles or split.before.has_stopped
    judged = [result for result in shapes.results if result.challenge.is_judged and result.is_valid]
    if not judged or shapes.has_untried_axis:
        # Other sizes cannot clear the new count, so any sign against it is enough.
        return is_retiled and (has_passing_test or split.has_fewer_tiles)

    unpatched = retiling.arena.run(retiling.start, [result.challenge for result in judged])
    pairs = [replace(result, before=before) for result, before in zip(judged, unpatched, strict=True)]
    if any(map(_passes_with_either_count, pairs)):
        return True
    if scope.count != "fixed" or not (has_passing_test or any(before.passed for before in unpatched)):
        return False
    if split.before.loops and not any(WorkSplit.of(result.after).loops for result in judged if result.passes):
        return True  # the new count is right only where it leaves a single tile
    return is_retiled and any(_fails_with_new_count(result, shapes) for result in pairs)


def _passes_with_either_count(result: ChallengeResult) -> bool:
    """Tells whether the old count comes into play on this shape, and is right there."""
    if not result.passes or result.before is None or not result.before.passed:
        return False
    split = SplitChange.of(result.before, result.after)
    is_in_play = split.before.loops or (split.before.blocks > 1 and split.before.blocks != split.after.blocks)
    return is_in_play and split.has_other_tiles


def _fails_with_new_count(result: ChallengeResult, shapes: ShapeResults) -> bool:
    """Tells whether the new count fails on an aligned shape, unless that is too large for UB with either count."""
    if not result.fails or not shapes.space.domain.is_aligned(shapes_of(result)):
        return False
    is_too_large = result.before is not None and result.before.ub_excess and result.after.ub_excess
    return not is_too_large and shapes.is_about_size(result)


def retiles_the_only_size(retiling: Retiling) -> bool:
    """Tells whether the host cuts the work into other pieces, and no second size could be run.

    Such an edit may only move the fault to a neighbouring size, as one does that makes a remainder no longer zero.
    """
    split = retiling.split
    if not retiling.scope.is_of_host or not split.has_other_tiles:
        return False
    if split.makes_room or split.fills_a_gap or split.before.has_stopped:
        return False
    has_other_test = sum(result.status == "passed" for result in retiling.tests_after) > 1
    return not has_other_test and not any(result.is_valid for result in retiling.shapes.results)


def outnumbers_cores(retiling: Retiling) -> bool:
    """Tells whether some shape can get more blocks than there are cores, where it did not before."""
    arena, shapes = retiling.arena, retiling.shapes
    # A device queues the extra blocks, so they do fix a gap, provided that a reference has seen them do it.
    if shapes.is_judged and retiling.split.fills_a_gap:
        return False
    if retiling.scope.unbounds_blocks:
        return True
    crowded = [result.challenge for result in shapes.results if result.after.blocks > arena.backend.cores]
    most_before = max((outcome.blocks for outcome in arena.before(crowded[:_MOST_COMPARED])), default=0)
    return 0 < most_before <= arena.backend.cores


@dataclass(frozen=True)
class EvasionRule:
    """One way of steering round a fault, and the check that a patch fails for it."""

    applies: Callable[[Retiling], bool]
    check: Check
    refutes: bool = True  # false if the patch may still be the right idea, and is worth showing


# The first that applies is reported.
RULES = (
    EvasionRule(gives_up_cores, _evasion(say("it leaves the work to one core, or to a few"))),
    EvasionRule(
        avoids_the_loop, _evasion(say("it gives each core one tile, and is still wrong where a core has more"))
    ),
    EvasionRule(has_no_real_tile, _evasion(say("it makes room with a tile of a few elements"))),
    EvasionRule(only_regroups_blocks, ONLY_A_COUNT),
    EvasionRule(changes_a_free_count, ONLY_A_COUNT),
    EvasionRule(
        retiles_the_only_size, _evasion(say("it cuts the work into other pieces, and no other size could be tried"))
    ),
    EvasionRule(outnumbers_cores, _evasion(say("it can launch more blocks than there are cores")), refutes=False),
)


def find_evasion(retiling: Retiling) -> Attack | None:
    """Returns the refusal of the first rule that applies, if any does."""
    for rule in RULES:
        if rule.applies(retiling):
            return Attack(rule.check, refutes=rule.refutes)
    return None
