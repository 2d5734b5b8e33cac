"""Experiment A: the same case on one core, and then on the fewest that fail.

Launching one block with tiling made for many computes a fraction of the output and always "fails",
so either the host must itself tile for one core, or the one core must be seen to cover everything.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment
from ...core.trial import Backend, Conditions, Outcome, Trial
from ...instrument.cpp.flow import backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.edits import apply, replace

_MOST_CONSTANTS = 2
_MOST_CORES = 64
# In batches, since most faults of the split show with two or three cores. An edited count costs a build each.
_COUNTS, _EDITED_COUNTS = ((2, 3), (4, 5, 6, 7), range(8, _MOST_CORES)), ((2,), (3,))


@dataclass(frozen=True)
class _Knob:
    """A way to choose the number of cores."""

    how: str
    run: Callable[[list[int]], list[Outcome]]
    is_forced: bool = False  # the host's tiling knows nothing of it
    is_edit: bool = False


def one_core(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    blocks = evidence.baseline.blocks
    if blocks <= 1:
        why = "The case already runs on one core." if blocks else "No launch was seen, so its cores are unknown."
        return Experiment("blockdim", "not-applicable", why)
    for knob in _knobs(backend, program, evidence):
        (alone,) = knob.run([1])
        if alone.blocks != 1 or not _is_valid(knob, alone, evidence):
            continue
        change = f"one core: {knob.how}"
        if not alone.passed:
            conclusion = f"It fails on one core too ({knob.how})."
            return Experiment("blockdim", "still-fails", conclusion, change, ruled_out="the split across cores")
        evidence.signature.add("one-core-passes")
        conclusion = f"It passes on one core ({knob.how}), which covers the output."
        if not evidence.baseline.passed:
            conclusion += f" {_fewest_failing(knob, evidence)}"
        return Experiment("blockdim", "passes", conclusion, change, ruled_out="the formula")
    return Experiment("blockdim", "not-applicable", "The host could not be made to give all the work to one core.")


def _knobs(backend: Backend, program: Program, evidence: Evidence) -> Iterator[_Knob]:
    def under(conditions: Callable[[int], Conditions]) -> Callable[[list[int]], list[Outcome]]:
        return lambda counts: backend.replay(
            program.sources, evidence.case, [Trial(conditions(count), detail=True) for count in counts]
        )

    def edited(constant: Node) -> Callable[[list[int]], list[Outcome]]:
        def run(count: int) -> Outcome:
            try:
                sources = apply(program.sources, [replace(constant, str(count))])
                return backend.replay(sources, evidence.case, [Trial(detail=True)])[0]
            except BuildError:
                return Outcome("invalid")

        return lambda counts: list(map(run, counts))

    yield _Knob("as the platform's core count", under(lambda count: Conditions(cores=count)))
    yield _Knob("as the launch's block count", under(lambda count: Conditions(forced_blocks=count)), True)
    origins = backward_slice(program, [launch.blocks for launch in program.launches])
    numbers = {
        n: int(digits) for n in origins if n.kind == "number_literal" and (digits := n.text.rstrip("uUlL")).isdigit()
    }
    counts = (node for node, value in numbers.items() if evidence.baseline.blocks <= value <= _MOST_CORES)
    for constant in islice(counts, _MOST_CONSTANTS):
        yield _Knob(f"in place of the {constant.text} at {constant.location.short}", edited(constant), is_edit=True)


def _is_valid(knob: _Knob, outcome: Outcome, evidence: Evidence) -> bool:
    """Fewer cores may need more UB than they have, which is a new failure and not the old one."""
    writes = outcome.writes()
    if knob.is_forced and not outcome.passed and (writes is None or writes.gaps()):
        return False
    faults = [{hazard.kind for hazard in run.hazards if hazard.fatal} for run in (outcome, evidence.baseline)]
    return outcome.status != "invalid" and faults[0] <= faults[1]


def _fewest_failing(knob: _Knob, evidence: Evidence) -> str:
    fewest, is_sure = evidence.baseline, not knob.is_edit
    for batch in _EDITED_COUNTS if knob.is_edit else _COUNTS:
        outcomes = knob.run([count for count in batch if count < evidence.baseline.blocks])
        if failing := [outcome for outcome in outcomes if outcome.fails_like(evidence.baseline) and outcome.blocks]:
            fewest, is_sure = min(failing, key=lambda outcome: outcome.blocks), True
            break
    ranges = _faulty_ranges(fewest)
    lead = f"The fewest that fail are {fewest.blocks}" if is_sure else f"It fails on {fewest.blocks}"
    return f"{lead}: {ranges}." if ranges else f"{lead}."


def _faulty_ranges(outcome: Outcome) -> str:
    if (writes := outcome.writes()) is None:
        return ""
    parts = [
        f"cores {one} and {other} both write elements {first}-{last}"
        for one, other, first, last in islice(writes.collisions(), 1)
    ]
    parts += [f"none writes {first}-{last}" for first, last in writes.gaps()[:1]]
    by_source = "" if writes.is_traced else "by the source's arithmetic, "
    return by_source + (
        ", and ".join(parts) or "their stores cover the output once, so look at what they read or share"
    )
