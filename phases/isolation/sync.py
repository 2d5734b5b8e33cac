"""Experiment B: a full barrier between the stages. It is an experiment, never the fix."""

from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment
from ...core.trial import Bench, Trial
from ...instrument import api
from ...instrument.edits import apply, insert_after, insert_before
from ...instrument.program import Program

_BARRIER = ["AscendC::PipeBarrier<PIPE_ALL>();"]


def full_barriers(bench: Bench, program: Program, evidence: Evidence) -> Experiment:
    """With automatic events, every pair of instructions that can race has a copy on one side."""
    automatic = all(launch.auto_sync for launch in evidence.baseline.launches)
    fenced, what = (api.COPIES, "copy") if automatic else ((*api.COPIES, *api.VECTOR), "copy and vector call")
    calls = [call for call in program.kernel_calls if call.name in fenced]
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
            "sync",
            "still-fails",
            f"It fails with PIPE_ALL around every {what}, so no event between pipes is the cause.",
        )
    races = [hazard.facts for hazard in evidence.baseline.hazards if hazard.kind == "pipe-race" and hazard.is_error]
    names = (f"a barrier on {r['to']}" if r["from"] == r["to"] else f"{r['from']}_{r['to']}" for r in races)
    events = " and ".join(dict.fromkeys(names))
    return Experiment(
        "sync",
        "passes",
        f"It passes with PIPE_ALL around every {what}: {events or 'an event between pipes'} is missing.",
    )
