"""Two pipes use the same bytes of a buffer, one of them writing, with no event between them.

The compiler never orders MTE2, V and MTE3 among themselves. Data needs an event on its way forward, and a
buffer that is reused needs one on the way back. Several tiles are worked through with the kernel's own
flags and queues, so an event that is set too early counts as missing.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.dryrun.races import races
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    reported = set()
    for _, core in subject.first_cores():
        for earlier, later, buffer in races(core) if core.index == 0 else ():
            event = f"{earlier.pipe}_{later.pipe}"
            if (event, buffer.name) not in reported:
                reported.add((event, buffer.name))
                message = f"{later.name} can overtake the {earlier.name} at line {earlier.node.location.line} "
                message += f"in `{buffer.name}`: the event {event} is missing."
                yield Match(later.node, message, (Related(earlier.node.location, "this must finish first"),))


RULE = Rule(
    layer="api",
    item="A buffer passes between pipes only with an event",
    kind="missing-sync",
    likelihood=8,
    signatures=("runs-differ",),
    shows_as=("missing-sync", "runs-differ"),
    example=Example(
        "handover",
        "PipeBarrier<PIPE_V>();",
        "SetFlag<HardEvent::V_MTE3>(0);\nWaitFlag<HardEvent::V_MTE3>(0);",
    ),
    check=_check,
)
