"""Writes the SetFlag and WaitFlag, or the barrier, that orders one pipe after another."""

from collections.abc import Sequence

from ...core.pipes import Event
from ..ascendc import api
from ..cpp.program import Program
from ..cpp.syntax import Node
from .edits import Edit, insert_beside

# The same ids serve queues and AllocEventID, and 6 and 7 are reserved.
_MANUAL_IDS = [f"EVENT_ID{number}" for number in range(6)]


def barrier_for(event: Event) -> str | None:
    """Returns the barrier that stands in for an event within one pipe, and None for an event between two."""
    return f"PipeBarrier<PIPE_{event.source}>" if event.source is event.target else None


def event_lines(program: Program, event: Event, at: Node, names: list[str]) -> list[str]:
    """Returns the statements that make up an event at this place.

    `names` holds the variables declared so far, and gains any that this declares.
    """
    space, calls = api.namespace_of(program), program.kernel_calls
    if barrier := barrier_for(event):
        return [f"{space}{barrier}();"]
    shares_ids = any(call.name in ("EnQue", "AllocEventID", "FetchEventID") for call in calls)
    in_use = {call.arguments[0].text for call in calls if api.event_of(call) == str(event) and call.arguments}
    spelled, lines = f"{space}HardEvent::{event}", []
    if shares_ids and in_use.isdisjoint(_MANUAL_IDS):
        stem = "event" + "To".join(pipe.name.capitalize() for pipe in event)
        identifier = program.fresh_name(stem, at, names)
        names.append(identifier)
        lines.append(f"event_t {identifier} = static_cast<event_t>(GetTPipePtr()->FetchEventID({spelled}));")
    else:
        free = [name for name in _MANUAL_IDS if name not in in_use] or _MANUAL_IDS
        # A queue's id, or one that is held in a variable, could be any of the low ones.
        low_ids_are_known = not shares_ids and in_use.issubset(_MANUAL_IDS)
        identifier = free[0] if low_ids_are_known else free[-1]
    return lines + [f"{space}{call}<{spelled}>({identifier});" for call in ("SetFlag", "WaitFlag")]


def event_edits(program: Program, places: Sequence[tuple[Event, Node, bool]]) -> tuple[Edit, ...]:
    """Returns the edits that add events. Each place is an event, a statement, and whether the event goes after it."""
    names: list[str] = []
    return beside([(event_lines(program, event, at, names), at, is_after) for event, at, is_after in places])


def beside(insertions: Sequence[tuple[list[str], Node, bool]]) -> tuple[Edit, ...]:
    """Returns the edits that put lines before or after statements, with one pair of braces for each that needs any."""
    sides: dict[Node, tuple[list[str], list[str]]] = {}
    for lines, statement, is_after in insertions:
        before, after = sides.setdefault(statement, ([], []))
        if is_after:
            after.extend(lines)
        else:
            before.extend(lines)
    return tuple(edit for statement, both in sides.items() for edit in insert_beside(statement, *both))
