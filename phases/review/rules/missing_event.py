"""A plain buffer that passes between a copy and the vector unit, with no such event anywhere in the kernel.

This is the coarse form of unordered-buffer, for kernels whose tiles cannot be worked through.
"""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject

_QUEUE_EVENTS = {"VECIN": {"MTE2_V", "V_MTE2"}, "VECOUT": {"V_MTE3", "MTE3_V"}}


def _events_present(program: Program) -> set[str]:
    """An event that is named at all counts, since helpers and macros take it as an argument."""
    text = "".join(file.text for file in program.kernel_files)
    events = {event for event in ("MTE2_V", "V_MTE3", "MTE2_S", "V_S") if event in text}
    for call in program.kernel_calls:
        queue = program.base_of(call.receiver) if call.name == "EnQue" and call.receiver else None
        declared = program.type_of(queue).text if queue else ""
        events.update(*(both for position, both in _QUEUE_EVENTS.items() if position in declared))
    # Whatever the scalar unit has waited for precedes all later work.
    waits = {call.name for call in program.kernel_calls} & {*api.REDUCTIONS, "GetValue", "SyncAll", "set_flag"}
    if waits or "PIPE_ALL" in text:
        return {"MTE2_V", "V_MTE3"}
    return events | {{"MTE2_S": "MTE2_V", "V_S": "V_MTE3"}.get(event, event) for event in events}


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if subject.is_followed:
        return
    program, present = subject.program, _events_present(subject.program)
    for copy in subject.copies:
        event = "MTE2_V" if copy.direction == "in" else "V_MTE3"
        homes = set() if event in present else storage_of(program, copy.local)
        users = [
            v.call.node for v in subject.vectors if homes and any(storage_of(program, t) & homes for t in v.tensors)
        ]
        if users:
            name = "`, `".join(sorted(home.name for home in homes))
            yield Match(
                users[0] if copy.direction == "in" else copy.call.node,
                f"This reads `{name}`, but no {event} event waits for the data to be there.",
            )


RULE = Rule(
    layer="api",
    item="Each kind of event that the kernel needs is there",
    kind="missing-sync",
    likelihood=7,
    signatures=("runs-differ",),
    shows_as=("missing-sync", "runs-differ"),
    example=Example(
        "handover",
        "while (GetSystemCycle() < 0) {}",
        "while (GetSystemCycle() < 0) {}\nSetFlag<HardEvent::V_MTE3>(0);\nWaitFlag<HardEvent::V_MTE3>(0);",
    ),
    check=_check,
)
