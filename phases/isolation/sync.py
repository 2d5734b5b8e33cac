"""Experiment B: a full barrier between the stages. It is an experiment, never the fix."""

from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment
from ...core.trial import Bench, Trial
from ...instrument import api
from ...instrument.edits import apply, insert_after, insert_before
from ...instrument.program import Program

_BARRIER = ["AscendC::PipeBarrier<PIPE_ALL>();"]


def full_barriers(bench: Bench, program: Program, evidence: Evidence) -> Experiment:
    """Every pair of pipes that can race has a copy on one side, so fencing the copies orders them all."""
    calls = [call for call in program.kernel_calls if call.name in api.COPIES]
    statements = list(dict.fromkeys(call.node.statement for call in calls))
    if not statements:
        return Experiment("sync", "not-applicable", "The kernel has no copy to put barriers around.")
    edits = [
        edit
        for statement in statements
        for edit in (*insert_before(statement, _BARRIER), *insert_after(statement, _BARRIER))
    ]
    try:
        (outcome,) = bench.replay(apply(program.sources, edits), evidence.case, [Trial()])
    except BuildError:
        return Experiment("sync", "not-applicable", "The kernel does not compile with barriers around its copies.")
    if not outcome.passed:
        return Experiment(
            "sync", "still-fails", "It fails with PIPE_ALL around every copy, so no event between pipes is the cause."
        )
    races = [hazard.facts for hazard in evidence.baseline.hazards if hazard.kind == "pipe-race" and hazard.is_error]
    events = " and ".join(dict.fromkeys(f"{facts['from']}_{facts['to']}" for facts in races))
    return Experiment(
        "sync", "passes", f"It passes with PIPE_ALL around every copy: {events or 'an event between pipes'} is missing."
    )
