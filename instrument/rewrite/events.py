"""Writes the SetFlag and WaitFlag, or the barrier, that orders one pipe after another."""

from collections.abc import Sequence

from ...core.pipes import Event
from ..ascendc import api
from ..cpp.program import Program
from ..cpp.syntax import Node
from .edits import Edit, insert_beside

# The same ids serve queues and AllocEventID, and 6 and 7 are reserved.
_MANUAL_IDS = [f"EVENT_ID{number}" for number in range(6)]


def _as_event(event: Event) -> Event:  # TRANSITION: until every caller passes an Event
    named = Event.named(str(event))
    assert named is not None
    return named


def barrier_for(event: Event) -> str | None:
    """Returns the barrier that stands in for an event within one pipe, and None for an event between two."""
    event = _as_event(event)
    return f"PipeBarrier<PIPE_{event.source}>" if event.source is event.target else None


def event_lines(program: Program, event: Event, at: Node, names: list[str]) -> list[str]:
    """`names` holds the variables declared so far, and gains any that this declares."""
    event = _as_event(event)
    space, calls = api.namespace_of(program), program.kernel_calls
    if barrier := barrier_for(event):
        return [f"{space}{barrier}();"]
    shares_ids = any(call.name in ("EnQue", "AllocEventID", "FetchEventID") for call in calls)
    in_use = [call.arguments[0].text for call in calls if str(api.event_of(call)) == str(event) and call.arguments]
    spelled, lines = f"{space}HardEvent::{event}", []
    if shares_ids and not set(in_use) & set(_MANUAL_IDS):
        stem = "event" + "To".join(pipe.name.capitalize() for pipe in event)
        names.append(identifier := program.fresh_name(stem, at, names))
        lines.append(f"event_t {identifier} = static_cast<event_t>(GetTPipePtr()->FetchEventID({spelled}));")
    else:
        # An id held in a variable could be any of the low ones.
        free = [name for name in _MANUAL_IDS if name not in in_use]
        identifier = (free or _MANUAL_IDS)[0 if set(in_use) <= set(_MANUAL_IDS) and not shares_ids else -1]
    return lines + [f"{space}{call}<{spelled}>({identifier});" for call in ("SetFlag", "WaitFlag")]


def event_edits(program: Program, places: Sequence[tuple[Event, Node, bool]]) -> tuple[Edit, ...]:
    """Each place is an event, a statement, and whether the event goes after it."""
    names: list[str] = []
    return beside([(event_lines(program, event, at, names), at, is_after) for event, at, is_after in places])


def beside(insertions: Sequence[tuple[list[str], Node, bool]]) -> tuple[Edit, ...]:
    sides: dict[Node, tuple[list[str], list[str]]] = {}
    for lines, statement, is_after in insertions:
        sides.setdefault(statement, ([], []))[is_after].extend(lines)
    return tuple(edit for statement, both in sides.items() for edit in insert_beside(statement, *both))
