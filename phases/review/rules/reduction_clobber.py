"""A reduction writes its result over data that is used afterwards.

Give the result a buffer of its own, or reduce a copy. Reducing in place is fine if only the result is read.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.memory import REDUCE_CLOBBER
from ....core.messages import say
from ....instrument.ascendc import api
from ..rule import Match, Rule, RuleExample
from ..runs.traced import TracedRun
from ..runs.view import Unchecked
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if not subject.has_reductions:
        return
    for reader in (step for run in subject.dry_runs() for step in run.steps):
        writer = reader.mixed_with
        if writer and writer.name in api.REDUCTIONS:
            message = say(
                "{reduction} puts its result over an element that {reader} still needs.",
                reduction=writer.name,
                reader=reader.name,
            )
            related = (Related(reader.node.location, say("{reader} reads that data", reader=reader.name)),)
            yield Match(writer.node, message, related)


def _check_trace(subject: ReviewSubject, run: TracedRun) -> Iterator[Match]:
    """Confirms that results go to buffers of their own. A trace has an instruction's buffers, and no offsets."""
    results, data = set(), set()
    for use in run.instructions:
        buffer = use.buffers[0].key if use.buffers and use.buffers[0] else None
        if use.api in api.REDUCTIONS:
            results.add(buffer)
        elif use.api != "GetValue":
            data.add(buffer)
    if None in results or results & data:
        raise Unchecked(say("a reduction's result shares a buffer with other data, and a trace does not show where"))
    return iter(())


RULE = Rule(
    layer="api",
    item=say("No reduction overwrites data that is used later"),
    kind=REDUCE_CLOBBER,
    likelihood=9,
    example=RuleExample(
        "arithmetic",
        "ReduceSum(a, b, work, n);\nMuls(b, a, a.GetValue(0), n);",
        "ReduceSum(b, b, work, n);\nMuls(a, a, b.GetValue(0), n);",
    ),
    check=_check,
    check_trace=_check_trace,
)
