"""Cores that SetValue into one 64-byte line overwrite each other. A copy from UB writes only its own bytes."""

from collections.abc import Iterator

from ....core.kinds.ordering import CACHE_LINE, SHARED_LINE
from ....core.messages import say
from ....core.pipes import Event, Pipe
from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import Edit, replace_with_lines
from ....instrument.rewrite.events import event_lines
from ..buffers import new_buffer
from ..candidate import Candidate, Situation

_BEFORE_COPY = Event(Pipe.S, Pipe.MTE3)


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields one candidate for all the stores that lose data, provided that each of them can be rewritten."""
    program = situation.program
    places = [hazard.site.location for hazard in situation.hazards(SHARED_LINE) if hazard.is_error]
    calls = [call for call in dict.fromkeys(program.call_at(place, "SetValue") for place in places) if call]
    if not calls:
        return
    edits: list[Edit] = []
    event_names: list[str] = []
    for number, call in enumerate(calls, start=1):
        rewrite = _through_ub(situation, call, "cell" if number == 1 else f"cell{number}", event_names)
        if not rewrite:
            return
        edits += rewrite
    yield Candidate(
        CACHE_LINE,
        calls[0].node.location,
        say("Several cores SetValue into one 64-byte line, and each writes the whole line back."),
        say("Store through UB with DataCopyPad."),
        tuple(dict.fromkeys(edits)),
        is_large=True,
    )


def _through_ub(situation: Situation, call: Call, stem: str, event_names: list[str]) -> list[Edit]:
    """Puts the value in a new buffer, and copies it out from there. Returns nothing if that cannot be written."""
    program, statement, tensor = situation.program, call.node.statement, call.receiver
    if tensor is None or not statement.in_block:
        return []
    element = api.element_type(program, tensor)
    cell = new_buffer(program, stem, element, statement) if element else None
    if cell is None:
        return []
    space, (index, value) = api.namespace_of(program), call.arguments
    parameters = f"{space}DataCopyExtParams{{1, sizeof({element}), 0, 0, 0}}"
    lines = [
        cell.declaration,
        f"{cell.name}.SetValue(0, {value.text});",
        *event_lines(program, _BEFORE_COPY, statement, event_names, situation.with_headers),
        f"{space}DataCopyPad({tensor.text}[{index.text}], {cell.name}, {parameters});",
        *event_lines(program, _BEFORE_COPY.reverse, statement, event_names, situation.with_headers),
    ]
    return [*cell.edits, replace_with_lines(statement, lines)]
