"""A reduction covers more elements than were loaded or computed.

The rest is padding or what an earlier tile left there. Computing on padding is harmless until it is
reduced. Reduce the true length, or fill the padding with a neutral value first.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ....instrument.ascendc import api
from ....instrument.dryrun.record import Step
from ....instrument.dryrun.values import Term
from ..formula.terms import FUNCTIONS, LEAVES, REDUCTIONS, evaluate, name_of, walk
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject

_ORDINARY = 0.37  # stands for a parameter, or for the result of an earlier reduction


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if not any(vector.call.name in api.REDUCTIONS for vector in subject.vectors):
        return
    for run, core in subject.first_cores():
        loads = {load.term: load.padding for load in core.work if load.padding and load.pipe == "MTE2"}
        for step in (step for step in core.work if step.name in api.REDUCTIONS):
            covers = f"For {run.label}, {step.name} covers {step.count} elements"
            if step.lanes is not None:
                yield Match(step.node, f"{covers}, and only {step.lanes} hold data.")
            elif held := _spoilt_padding(step, loads):
                why = "The padding is not 0 by the time that it is summed."
                yield Match(step.node, f"{covers}, and only {held} hold data. {why}")


def _spoilt_padding(step: Step, loads: Mapping[Term, tuple[int, float]]) -> int | None:
    """Follows the value that a load pads with to the sum. Returns the elements of data if it adds something."""
    if step.term.op != "sum" or not isinstance(summed := step.term.operands[0], Term):
        return None
    terms = list(walk(summed))
    if any(term.op not in (*FUNCTIONS, *LEAVES) for term in terms):
        return None
    ordinary = {term: Term("constant", (_ORDINARY,)) for term in terms if term.op in REDUCTIONS}
    values = {name_of(term): np.float32(_ORDINARY) for term in terms if term.op == "parameter"}
    paddings = {name_of(term): loads.get(term) for term in terms if term.op == "input"}
    padded = {name: padding for name, padding in paddings.items() if padding and padding[0] < (step.count or 0)}
    if not padded or len(padded) < len(paddings):
        return None
    values |= {name: np.float32(value) for name, (_, value) in padded.items()}
    return None if evaluate(summed, values, ordinary)[summed] == 0 else min(held for held, _ in padded.values())


RULE = Rule(
    layer="api",
    item="Reductions leave padding out",
    kind="vector-count",
    likelihood=9,
    signatures=("non-finite",),
    example=Example(
        "arithmetic",
        "ReduceSum(work, a, work, (n + 15) / 16 * 16);",
        "Muls(a, a, alpha, (n + 15) / 16 * 16);\nReduceSum(work, a, work, n);",
    ),
    check=_check,
)
