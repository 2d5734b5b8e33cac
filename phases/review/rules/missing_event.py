"""A plain buffer that passes between a copy and the vector unit, with no such event anywhere in the kernel.

This is the coarse form of unordered-buffer, for kernels whose tiles cannot be worked through.
"""

from collections.abc import Iterator

from ....core.kinds.ordering import MISSING_SYNC
from ....core.messages import listed, say
from ....core.pipes import QUEUE_EVENTS, Event, Pipe
from ....core.signature import Mark
from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_NEEDED = {"in": QUEUE_EVENTS["VECIN"], "out": QUEUE_EVENTS["VECOUT"]}
# After these the scalar unit has waited for other pipes, and all later work comes after it.
_WAITING_CALLS = (*api.REDUCTIONS, "GetValue", "SyncAll", "set_flag")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if subject.is_followed:
        return
    program = subject.program
    missing = {event for event in _NEEDED.values() if not _may_have(program, event)}
    for copy in subject.copies:
        event = _NEEDED[copy.direction]
        if event not in missing:
            continue
        homes = storage_of(program, copy.local)
        users = [
            vector.call.node
            for vector in subject.vectors
            if any(storage_of(program, tensor) & homes for tensor in vector.tensors)
        ]
        if users:
            names = listed(f"`{name}`" for name in sorted(home.name for home in homes))
            message = say(
                "This reads {buffers}, but no {event} event waits for the data to be there.",
                buffers=names,
                event=str(event),
            )
            yield Match(users[0] if copy.direction == "in" else copy.call.node, message)


def _may_have(program: Program, event: Event) -> bool:
    """Tells whether anything might order the two pipes. A mention is enough, since helpers are given events."""
    text = "".join(file.text for file in program.kernel_files)
    if any(name in text for name in (str(event), str(Event(event.source, Pipe.S)), "PIPE_ALL")):
        return True
    position = next(position for position, given in QUEUE_EVENTS.items() if given == event)
    for call in program.kernel_calls:
        if call.name in _WAITING_CALLS:
            return True
        queue = program.base_of(call.receiver) if call.name == "EnQue" and call.receiver else None
        if queue and position in program.type_of(queue).text:
            return True
    return False


RULE = Rule(
    layer="api",
    item=say("Each kind of event that the kernel needs is there"),
    kind=MISSING_SYNC,
    likelihood=7,
    signatures=(Mark.RUNS_DIFFER,),
    shows_as=(MISSING_SYNC, Mark.RUNS_DIFFER),
    example=RuleExample(
        "handover",
        "while (GetSystemCycle() < 0) {}",
        "while (GetSystemCycle() < 0) {}\nSetFlag<HardEvent::V_MTE3>(0);\nWaitFlag<HardEvent::V_MTE3>(0);",
    ),
    check=_check,
)
