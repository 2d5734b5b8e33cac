"""A reduction writes its result over data that is used afterwards.

Give the result a buffer of its own, or reduce a copy. Reducing in place is fine if only the result is read.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.ascendc import api
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if not any(vector.call.name in api.REDUCTIONS for vector in subject.vectors):
        return
    for _, step in subject.steps():
        if (writer := step.mixed_with) and writer.name in api.REDUCTIONS:
            related = (Related(step.node.location, f"{step.name} reads that data"),)
            yield Match(
                writer.node, f"{writer.name} puts its result over an element that {step.name} still needs.", related
            )


RULE = Rule(
    layer="api",
    item="No reduction overwrites data that is used later",
    kind="reduce-clobber",
    likelihood=9,
    example=Example(
        "arithmetic",
        "ReduceSum(a, b, work, n);\nMuls(b, a, a.GetValue(0), n);",
        "ReduceSum(b, b, work, n);\nMuls(a, a, b.GetValue(0), n);",
    ),
    check=_check,
)
