"""PipeBarrier<PIPE_ALL> inside a loop.

It is an experiment, not a fix: it stops copies from overlapping computation, and hides which event was
needed. One before or after the loop costs little and is not flagged.
"""

from collections.abc import Iterator

from ....instrument.cpp.flow import in_loop
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for call in subject.program.kernel_calls:
        if (
            call.name in ("PipeBarrier", "pipe_barrier")
            and "PIPE_ALL" in call.node.text
            and in_loop(subject.program, call.node)
        ):
            yield Match(call.node, "PIPE_ALL stops every pipe on each pass of the loop. One event would do.")


RULE = Rule(
    layer="leftovers",
    item="No PIPE_ALL is left in a loop",
    kind="full-barrier",
    likelihood=1,
    severity="note",
    example=Example(
        "handover",
        "PipeBarrier<PIPE_ALL>();",
        "PipeBarrier<PIPE_V>();",
    ),
    check=_check,
)
