"""Experiment A: the same case on one core.

Launching one block with tiling made for many computes a fraction of the output and always "fails",
so either the host must itself tile for one core, or the one core must be seen to cover everything.
"""

from collections.abc import Iterator

from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment
from ...core.trial import Bench, Conditions, Outcome, Trial
from ...instrument.edits import apply, replace
from ...instrument.flow import backward_slice
from ...instrument.program import Program

_MOST_CONSTANTS = 2


def one_core(bench: Bench, program: Program, evidence: Evidence) -> Experiment:
    blocks = evidence.baseline.blocks
    if blocks <= 1:
        return Experiment("blockdim", "not-applicable", "The failing case already runs on one core.")
    for how, outcome in _valid_attempts(bench, program, evidence):
        if outcome.passed:
            return Experiment(
                "blockdim",
                "passes",
                f"It fails on {blocks} cores and passes on one ({how}): look at how the cores' ranges are computed.",
            )
        return Experiment(
            "blockdim", "still-fails", f"It fails on one core too ({how}), so the split across cores is not the cause."
        )
    return Experiment("blockdim", "not-applicable", "The host could not be made to give all the work to one core.")


def _valid_attempts(bench: Bench, program: Program, evidence: Evidence) -> Iterator[tuple[str, Outcome]]:
    trials = [Trial(Conditions(cores=1), detail=True), Trial(Conditions(forced_blocks=1), detail=True)]
    asked, forced = bench.replay(program.sources, evidence.case, trials)
    if asked.blocks == 1 and _is_comparable(asked, evidence):
        yield "the platform reports one core", asked
    if _covers_output(forced) and _is_comparable(forced, evidence):
        yield "launched as one block, which covered the output", forced

    origins = backward_slice(program, [launch.blocks for launch in program.launches])
    constants = [node for node in origins if node.kind == "number_literal" and node.text.rstrip("uUlL").isdigit()]
    for constant in [node for node in constants if evidence.baseline.blocks <= int(node.text.rstrip("uUlL")) <= 64][
        :_MOST_CONSTANTS
    ]:
        try:
            (edited,) = bench.replay(
                apply(program.sources, [replace(constant, "1")]), evidence.case, [Trial(detail=True)]
            )
        except BuildError:
            continue
        if edited.blocks == 1 and _is_comparable(edited, evidence):
            yield f"with the {constant.text} at {constant.location.short} set to 1", edited


def _covers_output(outcome: Outcome) -> bool:
    writes = outcome.writes()
    return outcome.passed or (writes is not None and bool((writes.writer >= 0).all()))


def _is_comparable(outcome: Outcome, evidence: Evidence) -> bool:
    """One core may need more UB than it has, which is a new failure and not the old one."""
    faults = [{hazard.kind for hazard in run.hazards if hazard.fatal} for run in (outcome, evidence.baseline)]
    return outcome.status != "invalid" and faults[0] <= faults[1]
