"""A reduction covers more elements than were loaded or computed.

The rest is padding or what an earlier tile left there. Computing on padding is harmless until it is
reduced. Reduce the true length, or fill the padding with a neutral value first.
"""

from collections.abc import Iterator

from ....instrument import api
from ..rule import Example, Match, Rule
from ..subject import Subject


def _check(subject: Subject) -> Iterator[Match]:
    if not any(vector.call.name in api.REDUCTIONS for vector in subject.vectors):
        return
    for run, step in subject.steps():
        if step.name in api.REDUCTIONS and step.lanes is not None:
            yield Match(
                step.node,
                f"For {run.label}, {step.name} covers {step.count} elements, and only {step.lanes} hold data.",
            )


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
