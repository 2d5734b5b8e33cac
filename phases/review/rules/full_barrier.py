"""PipeBarrier<PIPE_ALL> inside a loop.

It is an experiment, not a fix: it stops copies from overlapping computation, and hides which event was
needed. One before or after the loop costs little and is not flagged.
"""

from collections.abc import Iterator

from ....core.kinds.ordering import FULL_BARRIER
from ....core.messages import say
from ....instrument.cpp.flow import in_loop
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for call in subject.program.kernel_calls:
        is_full_barrier = call.name in ("PipeBarrier", "pipe_barrier") and "PIPE_ALL" in call.node.text
        if is_full_barrier and in_loop(subject.program, call.node):
            yield Match(call.node, say("PIPE_ALL stops every pipe on each pass of the loop. One event would do."))


RULE = Rule(
    layer="leftovers",
    item=say("No PIPE_ALL is left in a loop"),
    kind=FULL_BARRIER,
    likelihood=1,
    severity="note",
    example=RuleExample(
        "handover",
        "PipeBarrier<PIPE_ALL>();",
        "PipeBarrier<PIPE_V>();",
    ),
    check=_check,
)
