"""Asks what would happen if the half-precision steps were computed in float32, and which of them costs most."""

from ...core.evidence import Evidence
from ...core.finding import Finding, Location, Related
from ...core.kinds.arithmetic import NO_UPCAST
from ...core.messages import Message, say, say_count
from ...core.operator import Sources
from ...core.pipes import Pipe
from ...core.trace import Instruction
from ...core.trial import Backend, Conditions, Outcome, Trial
from ...instrument.ascendc import api

_MOST_SITES = 24  # each costs a replay
_MOST_RELATED = 3


def half_steps(evidence: Evidence) -> list[Instruction]:
    """Returns the instructions of the user's source that round their result to float16."""
    steps = []
    for launch in evidence.baseline.launches:
        for step in launch.instructions:
            rounds = step.api in api.ROUNDING or step.api == "Cast"
            if rounds and step.pipe is Pipe.V and step.dtype == "float16" and step.site.location:
                steps.append(step)
    return steps


def blame_rounding(backend: Backend, sources: Sources, evidence: Evidence) -> Finding:
    """Finds the step that costs most, by leaving one at a time in float16. The case must pass with none left so."""
    steps = half_steps(evidence)[:_MOST_SITES]
    trials = [Trial(Conditions(keep_float32=True, narrow_site=step.site.key)) for step in steps]
    outcomes = backend.replay(sources, evidence.case, trials)
    # A high-level call is many steps on one line, and its worst one stands for it.
    by_line: dict[Location, tuple[Instruction, Outcome]] = {}
    for step, outcome in sorted(zip(steps, outcomes, strict=True), key=lambda pair: _cost(pair[1]), reverse=True):
        if step.site.location:
            by_line.setdefault(step.site.location, (step, outcome))
    (location, (worst, alone)), *others = by_line.items()

    proof = [say("With every intermediate result kept in float32, the case passes."), _ranking(alone, len(steps))]
    for share in evidence.shares:
        if share.site.key == worst.site.key and share.accumulates:
            proof.append(
                say("Its result comes back to it as an operand, so the error grows with the length of the sum.")
            )
    related = [
        Related(line, say("{call} alone in float16: {wrong} wrong", call=step.api, wrong=outcome.mismatches))
        for line, (step, outcome) in others[:_MOST_RELATED]
        if outcome.mismatches
    ]
    message = say(
        "{call} rounds its result to float16, and the formula cannot afford that. Compute it in float32.",
        call=worst.api,
    )
    return Finding(NO_UPCAST, "error", location, message, tuple(proof), tuple(related), confirmed=True)


def _cost(outcome: Outcome) -> tuple[int, float]:
    return outcome.mismatches or 0, outcome.error


def _ranking(alone: Outcome, steps: int) -> Message:
    if not alone.mismatches:
        return say("No step fails alone; this one adds the most error of {steps}.", steps=steps)
    return say_count(
        "With this step alone left in float16, {wrong} elements are wrong, the most of {count} step.",
        "With this step alone left in float16, {wrong} elements are wrong, the most of {count} steps.",
        steps,
        wrong=alone.mismatches,
    )
