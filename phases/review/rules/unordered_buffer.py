"""Two pipes use the same bytes of a buffer, one of them writing, with no event between them.

The compiler never orders MTE2, V and MTE3 among themselves. Data needs an event on its way forward, and a
buffer that is reused needs one on the way back. Several tiles are worked through with the kernel's own
flags and queues, so an event that is set too early counts as missing.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.ordering import MISSING_SYNC
from ....core.messages import say
from ....core.signature import Mark
from ..rule import Match, Rule, RuleExample, in_dry_runs
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    for race in run.races():
        message = say(
            "{later} can overtake the {earlier} at line {line:line} in {buffer}: the event {event} is missing.",
            later=race.later_call,
            earlier=race.earlier_call,
            line=race.earlier.location,
            buffer=f"`{race.buffer}`" if race.buffer else "UB",
            event=str(race.event),
        )
        related = (Related(race.earlier.location, say("this must finish first")),)
        yield Match(race.later, message, related, topic=(race.event, race.buffer))


RULE = Rule(
    layer="api",
    item=say("A buffer passes between pipes only with an event"),
    kind=MISSING_SYNC,
    likelihood=8,
    signatures=(Mark.RUNS_DIFFER,),
    shows_as=(MISSING_SYNC, Mark.RUNS_DIFFER),
    example=RuleExample(
        "handover",
        "PipeBarrier<PIPE_V>();",
        "SetFlag<HardEvent::V_MTE3>(0);\nWaitFlag<HardEvent::V_MTE3>(0);",
    ),
    check=in_dry_runs(_check),
    check_trace=_check,
)
