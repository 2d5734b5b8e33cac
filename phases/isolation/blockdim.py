"""Experiment A: the same case on one core, and then on the fewest that fail. A cube core comes with its vector cores.

Launching one block with tiling made for many computes a fraction of the output and always "fails",
so either the host must itself tile for one core, or the one core must be seen to cover everything.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ...core.cores import core_label
from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment
from ...core.messages import NOTHING, Message, say, sentences
from ...core.signature import Mark
from ...core.trace import Writes
from ...core.trial import Backend, Conditions, Outcome, Trial
from ...instrument.cpp.flow import backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.edits import apply, replace

NAME = "blockdim"
_MOST_CONSTANTS = 2  # that are tried as the host's number of cores, since each costs a build
_MOST_CORES = 64  # no chip has more, so a larger constant is no number of cores
# Counts are tried in batches, since most faults of the split show with two or three cores.
_BATCHES = ((2, 3), (4, 5, 6, 7), range(8, _MOST_CORES))
_BATCHES_OF_EDITS = ((2,), (3,))  # an edited count costs a build each


@dataclass(frozen=True)
class _CoreSetting:
    """A way to choose the number of cores."""

    description: Message
    run: Callable[[Sequence[int]], list[Outcome]]  # runs the case on each of these numbers of cores
    is_forced: bool = False  # the host's tiling knows nothing of it
    is_edit: bool = False


def one_core(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    """Runs the case on one core, in the first way that gives that core all the work."""
    if evidence.baseline.blocks == 0:
        return Experiment(NAME, "not-applicable", say("No launch was seen, so its cores are unknown."))
    if evidence.baseline.blocks == 1:
        return Experiment(NAME, "not-applicable", say("The case already runs on one core."))
    for setting in _settings(backend, program, evidence):
        (alone,) = setting.run([1])
        if not _is_valid(setting, alone, evidence.baseline):
            continue
        change = say("one core: {how}", how=setting.description)
        if not alone.passed:
            conclusion = say("It fails on one core too ({how}).", how=setting.description)
            ruled_out = say("the split across cores") if _clears_the_split(alone, evidence.baseline) else NOTHING
            return Experiment(NAME, "still-fails", conclusion, change, ruled_out=ruled_out)
        evidence.signature.add(Mark.ONE_CORE_PASSES)
        conclusion = say("It passes on one core ({how}), which covers the output.", how=setting.description)
        if not evidence.baseline.passed:
            conclusion = sentences(conclusion, _describe_fewest_failing(setting, evidence.baseline))
        return Experiment(NAME, "passes", conclusion, change, ruled_out=say("the formula"))
    return Experiment(NAME, "not-applicable", say("The host could not be made to give all the work to one core."))


def _settings(backend: Backend, program: Program, evidence: Evidence) -> Iterator[_CoreSetting]:
    """Yields the ways to choose the number of cores, the cheapest first."""

    def as_platform(counts: Sequence[int]) -> list[Outcome]:
        has_groups = any(launch.cubes for launch in evidence.baseline.launches)
        lanes = backend.chip.vector_cores // backend.chip.cube_cores if has_groups else 1
        trials = [Trial(Conditions(cores=count * lanes), detail=True) for count in counts]
        return backend.replay(program.sources, evidence.case, trials)

    def as_blocks(counts: Sequence[int]) -> list[Outcome]:
        trials = [Trial(Conditions(forced_blocks=count), detail=True) for count in counts]
        return backend.replay(program.sources, evidence.case, trials)

    def as_constant(constant: Node, counts: Sequence[int]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for count in counts:
            sources = apply(program.sources, [replace(constant, str(count))])
            try:
                outcomes += backend.replay(sources, evidence.case, [Trial(detail=True)])
            except BuildError:
                outcomes.append(Outcome("invalid"))
        return outcomes

    yield _CoreSetting(say("as the platform's core count"), as_platform)
    yield _CoreSetting(say("as the launch's block count"), as_blocks, is_forced=True)
    for constant in _core_constants(program, evidence.baseline.blocks)[:_MOST_CONSTANTS]:
        description = say("in place of the {number} at {place}", number=constant.text, place=constant.location.short)
        yield _CoreSetting(description, partial(as_constant, constant), is_edit=True)


def _core_constants(program: Program, blocks: int) -> list[Node]:
    """Lists the literals behind the number of blocks that could be a number of cores."""
    constants = []
    for node in backward_slice(program, [launch.blocks for launch in program.launches]):
        digits = node.text.rstrip("uUlL")
        if node.kind == "number_literal" and digits.isdigit() and blocks <= int(digits) <= _MOST_CORES:
            constants.append(node)
    return constants


def _is_valid(setting: _CoreSetting, alone: Outcome, baseline: Outcome) -> bool:
    """Tells whether one core had all the work, so that its result says something of the split."""
    if alone.blocks != 1 or alone.status == "invalid":
        return False
    if setting.is_forced and not alone.passed:
        writes = alone.writes()
        if writes is None or writes.gaps():
            return False
    # Fewer cores may need more UB than they have, which is a new failure and not the old one.
    return alone.fatal_kinds <= baseline.fatal_kinds


def _clears_the_split(alone: Outcome, baseline: Outcome) -> bool:
    """Tells whether a failure on one core shows that the split is not at fault.

    If fewer elements are wrong, the split may be one of two faults. If some are left unwritten, the one core's share
    may be too short.
    """
    writes = alone.writes()
    is_as_wrong = (alone.mismatches or 0) >= (baseline.mismatches or 0)
    return is_as_wrong and not (writes and writes.gaps())


def _fewest_failing(setting: _CoreSetting, baseline: Outcome) -> Outcome | None:
    """Returns the run with the fewest cores that fails as the baseline does, if one has fewer than it."""
    for batch in _BATCHES_OF_EDITS if setting.is_edit else _BATCHES:
        outcomes = setting.run([count for count in batch if count < baseline.blocks])
        failing = [outcome for outcome in outcomes if outcome.blocks and outcome.fails_like(baseline)]
        if failing:
            return min(failing, key=lambda outcome: outcome.blocks)
    return None


def _describe_fewest_failing(setting: _CoreSetting, baseline: Outcome) -> Message:
    fewest = _fewest_failing(setting, baseline)
    is_fewest = fewest is not None or not setting.is_edit  # only a few edited counts are tried
    run = fewest or baseline
    writes = run.writes()
    if writes is None:
        if is_fewest:
            return say("The smallest count of cores that fails is {cores}.", cores=run.blocks)
        return say("It fails with a count of {cores}.", cores=run.blocks)
    stores = _describe_stores(writes)
    if not writes.is_traced:
        stores = say("by the source's arithmetic, {stores}", stores=stores)
    if is_fewest:
        return say("The smallest count of cores that fails is {cores}: {stores}.", cores=run.blocks, stores=stores)
    return say("It fails with a count of {cores}: {stores}.", cores=run.blocks, stores=stores)


def _describe_stores(writes: Writes) -> Message:
    """Returns a clause on the first range that two cores write, and on the first that none does."""
    overlap = gap = None
    if collision := next(writes.collisions(), None):
        one, other, first, last = collision
        overlap = say(
            "cores {one} and {other} both write elements {first}-{last}",
            one=core_label(one),
            other=core_label(other),
            first=first,
            last=last,
        )
    if gaps := writes.gaps():
        first, last = gaps[0]
        gap = say("none writes {first}-{last}", first=first, last=last)
    if overlap and gap:
        return say("{overlap}, and {gap}", overlap=overlap, gap=gap)
    return overlap or gap or say("their stores cover the output once, so look at what they read or share")
