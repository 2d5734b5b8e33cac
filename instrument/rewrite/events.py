"""Writes the SetFlag and WaitFlag, or the barrier, that orders one pipe after another."""

import re
from collections.abc import Sequence

from ...core.pipes import Event
from ..ascendc import api
from ..cpp.flow import definitions, storage_of
from ..cpp.program import Program
from ..cpp.syntax import Call, Node
from .edits import Edit, insert_beside, replace, rewritten
from .event_helpers import helpers_for

# The same ids serve queues and AllocEventID, and 6 and 7 are reserved.
_MANUAL_IDS = [f"EVENT_ID{number}" for number in range(6)]
_INTRINSICS = ("set_flag", "wait_flag")
_FLAGS = ("SetFlag", "WaitFlag", *_INTRINSICS)
_BARRIERS = ("PipeBarrier", "pipe_barrier")


def barrier_for(event: Event) -> str | None:
    """Returns the barrier that stands in for an event within one pipe, and None for an event between two."""
    return f"PipeBarrier<PIPE_{event.source}>" if event.source is event.target else None


def event_lines(
    program: Program, event: Event, at: Node, names: list[str], helpers_in: Program | None = None
) -> list[str]:
    """Returns the statements that make up an event at this place, written as the kernel writes its own.

    `names` holds the variables declared so far, and gains any that this declares. `helpers_in` is the program with
    its shared headers: if that has a function or a macro for the purpose, it is called.
    """
    flags = _nearest_first([call for call in program.kernel_calls if _is_about_a_flag(call)], at)
    space = _namespace(program, flags)
    if barrier := barrier_for(event):
        barriers = _nearest_first([call for call in program.kernel_calls if call.name in _BARRIERS], at)
        if barriers and barriers[0].name == "pipe_barrier":
            return [f"pipe_barrier(PIPE_{event.source});"]
        return [f"{space}{barrier}();"]
    identifier = _free_id(program, event, flags)
    if helpers_in and (helpers := helpers_for(helpers_in, event, at)):
        return [helper.statement(helpers_in, at, event, space, identifier) for helper in helpers]

    spelled, lines = f"{space}HardEvent::{event}", []
    if _fetches_ids(program, event, flags):
        identifier = program.fresh_name("event" + "To".join(pipe.name.capitalize() for pipe in event), at, names)
        names.append(identifier)
        lines.append(_fetching(program, at, identifier, spelled))
    if flags and flags[0].name in _INTRINSICS:
        return lines + [f"{call}(PIPE_{event.source}, PIPE_{event.target}, {identifier});" for call in _INTRINSICS]
    return lines + [f"{space}{call}<{spelled}>({identifier});" for call in ("SetFlag", "WaitFlag")]


def _is_about_a_flag(call: Call) -> bool:
    """Tells whether it sets or awaits one, itself or through a helper that it passes a fixed id."""
    return call.name in _FLAGS or any(argument.text in _MANUAL_IDS for argument in call.arguments)


def _nearest_first(calls: list[Call], at: Node) -> list[Call]:
    return sorted(calls, key=lambda call: (call.node.file is not at.file, abs(call.node.start - at.start)))


def _namespace(program: Program, flags: list[Call]) -> str:
    """Returns `AscendC::` if the kernel spells it out, be it only before its flags."""
    return api.namespace_of(program) or next((call.qualifier for call in flags if call.name in _FLAGS), "")


def _shares_ids(program: Program) -> bool:
    return any(call.name in ("AllocTensor", "EnQue", "AllocEventID", "FetchEventID") for call in program.kernel_calls)


def _ids_in_use(flags: list[Call], event: Event) -> set[str]:
    """Returns the ids of the calls that name the event: as `V_S`, as `PIPE_V, PIPE_S`, or to a macro as `V, S`."""
    naming = re.compile(rf"\b(PIPE_)?{event.source}(_|,|,PIPE_){event.target}\b")
    return {call.arguments[-1].text for call in flags if call.arguments and naming.search(call.node.compact)}


def _fetches_ids(program: Program, event: Event, flags: list[Call]) -> bool:
    """Tells whether to ask TPipe for the id. It knows nothing of those that are chosen by hand."""
    if not _shares_ids(program) or not _ids_in_use(flags, event).isdisjoint(_MANUAL_IDS):
        return False
    return not any(argument.text in _MANUAL_IDS for call in flags[:1] for argument in call.arguments)


def _free_id(program: Program, event: Event, flags: list[Call]) -> str:
    in_use = _ids_in_use(flags, event)
    free = [name for name in _MANUAL_IDS if name not in in_use] or _MANUAL_IDS
    # A queue's id, or one that is held in a variable, could be any of the low ones.
    low_ids_are_known = not _shares_ids(program) and in_use.issubset(_MANUAL_IDS)
    return free[0] if low_ids_are_known else free[-1]


def _fetching(program: Program, at: Node, name: str, spelled: str) -> str:
    """Returns the declaration of a fetched id, after the kernel's nearest one if that needs no variable."""
    for call in _nearest_first([call for call in program.kernel_calls if call.name == "FetchEventID"], at):
        statement = call.node.statement
        declarators = statement.fields.get("declarator", [])
        asks_for_the_pipe = call.receiver is not None and call.receiver.compact.endswith("GetTPipePtr()")
        if statement.kind == "declaration" and len(declarators) == len(call.arguments) == 1 and asks_for_the_pipe:
            edits = [replace(declarators[0]["declarator"], name), replace(call.arguments[0], spelled)]
            return " ".join(rewritten(statement, edits).split())
    return f"event_t {name} = static_cast<event_t>(GetTPipePtr()->FetchEventID({spelled}));"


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


def queue_lines(program: Program, tensor: Node) -> list[str]:
    """Returns the EnQue and DeQue that a tensor skips, if it comes from a queue that is in reach and never gets it."""
    variable, homes = program.base_of(tensor), storage_of(program, tensor)
    queue = homes.pop() if len(homes) == 1 else None
    if variable is None or queue is None or program.category(queue) != "queue" or "const" in variable.qualifiers:
        return []
    calls = [call for call in program.kernel_calls if call.receiver and program.base_of(call.receiver) is queue]
    origins = definitions(program, _without_index(tensor))
    allocation = next((call for call in calls if call.name == "AllocTensor" and call.node in origins), None)
    if allocation is None or program.visible(queue.name, tensor) is not queue:
        return []
    enqueued = [call.arguments[-1] for call in calls if call.name == "EnQue" and call.arguments]
    if any(allocation.node in definitions(program, other) for other in enqueued):
        return []
    assert allocation.receiver is not None
    dequeue = allocation.node.text.replace("AllocTensor", "DeQue")
    return [f"{allocation.receiver.text}.EnQue({variable.name});", f"{variable.name} = {dequeue};"]


def _without_index(tensor: Node) -> Node:
    return _without_index(tensor["argument"]) if tensor.kind == "subscript_expression" else tensor
