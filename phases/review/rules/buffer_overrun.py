"""For some size, a copy or a vector call writes past the end of its buffer.

Buffers lie back to back, so it overwrites the next one without a word. InitBuffer counts bytes.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.memory import UB_BOUNDS
from ....core.messages import say
from ..rule import Match, Rule, RuleExample, in_dry_runs
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    for overrun in run.buffer_overruns():
        message = say(
            "For {run}, `{buffer}` has {bytes} bytes, and {call} writes up to byte {end}.",
            run=run.label,
            buffer=overrun.buffer.name,
            bytes=overrun.buffer.bytes,
            call=overrun.call,
            end=overrun.end,
        )
        yield Match(overrun.buffer.made_at, message, (Related(overrun.node.location, say("the write")),))


RULE = Rule(
    layer="tiling",
    item=say("Each buffer holds what is put into it"),
    kind=UB_BOUNDS,
    likelihood=7,
    shows_as=(UB_BOUNDS,),
    example=RuleExample(
        "buffers",
        "pipe.InitBuffer(bBuffer, tileLength * sizeof(half));",
        "pipe.InitBuffer(bBuffer, tileLength * 4);",
    ),
    check=in_dry_runs(_check),
    check_trace=_check,
)
