"""A reduction covers more elements than were loaded or computed.

The rest is padding or what an earlier tile left there. Computing on padding is harmless until it is
reduced. Reduce the true length, or fill the padding with a neutral value first.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ....core.kinds.memory import POISON_IN_OUTPUT
from ....core.kinds.tiling import VECTOR_COUNT
from ....core.messages import Message, say, sentences
from ....core.pipes import Pipe
from ....core.signature import Mark
from ....instrument.ascendc import api
from ....instrument.dryrun.record import DryStep
from ....instrument.dryrun.values import Term
from ..formula.terms import REDUCTIONS, can_evaluate, evaluate, name_of, walk
from ..rule import Match, Rule, RuleExample
from ..runs.traced import TracedRun
from ..runs.view import RunView, Unchecked
from ..subject import ReviewSubject

_ORDINARY = 0.37  # stands for a parameter, or for the result of an earlier reduction


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if not subject.has_reductions:
        return
    for run in subject.dry_runs():
        for core in run.outer_cores:
            loads = {load.term: load.padding for load in core.work if load.padding and load.pipe is Pipe.MTE2}
            for step in (step for step in core.work if step.name in api.REDUCTIONS):
                if step.lanes is not None:
                    yield Match(step.node, _covers_too_much(run, step, step.lanes))
                elif held := _spoilt_padding(step, loads):
                    why = say("The padding is not 0 by the time that it is summed.")
                    yield Match(step.node, sentences(_covers_too_much(run, step, held), why))


def _covers_too_much(run: RunView, step: DryStep, held: int) -> Message:
    return say(
        "For {run}, {call} covers {covered} elements, and only {held} hold data.",
        run=run.label,
        call=step.name,
        covered=step.count,
        held=held,
    )


def _spoilt_padding(step: DryStep, loads: Mapping[Term, tuple[int, float]]) -> int | None:
    """Follows the value that a load pads with to the sum. Returns the elements of data if it adds something."""
    if step.term.op != "sum" or not isinstance(summed := step.term.operands[0], Term) or not can_evaluate(summed):
        return None
    terms = list(walk(summed))
    paddings = {name_of(term): loads.get(term) for term in terms if term.op == "input"}
    padded = {name: padding for name, padding in paddings.items() if padding and padding[0] < (step.count or 0)}
    if not padded or len(padded) < len(paddings):
        return None
    values = {name_of(term): np.float32(_ORDINARY) for term in terms if term.op == "parameter"}
    values |= {name: np.float32(value) for name, (_, value) in padded.items()}
    ordinary = {term: Term("constant", (_ORDINARY,)) for term in terms if term.op in REDUCTIONS}
    if evaluate(summed, values, ordinary)[summed] == 0:
        return None
    return min(held for held, _ in padded.values())


def _check_trace(subject: ReviewSubject, run: TracedRun) -> Iterator[Match]:
    """Finds a reduction over bytes that nothing wrote. What an earlier tile left behind looks like data."""
    for hazard in run.hazards(POISON_IN_OUTPUT):
        if hazard.facts["api"] in api.REDUCTIONS and not hazard.facts.get("scratch"):
            message = say(
                "For {run}, {call} covers elements that nothing has written.", run=run.label, call=hazard.facts["api"]
            )
            yield Match(run.call_at(hazard.site).node, message)
    if any(use.api in api.REDUCTIONS for use in run.instructions):
        raise Unchecked(say("a trace does not tell data from what an earlier tile left in a buffer"))


RULE = Rule(
    layer="api",
    item=say("Reductions leave padding out"),
    kind=VECTOR_COUNT,
    likelihood=9,
    signatures=(Mark.NON_FINITE,),
    example=RuleExample(
        "arithmetic",
        "ReduceSum(work, a, work, (n + 15) / 16 * 16);",
        "Muls(a, a, alpha, (n + 15) / 16 * 16);\nReduceSum(work, a, work, n);",
    ),
    check=_check,
    check_trace=_check_trace,
)
