"""Cores that SetValue into one 64-byte line overwrite each other. A copy from UB writes only its own bytes."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.rewrite.edits import Edit, replace_with_lines
from ....instrument.rewrite.events import event_lines
from ..buffers import new_buffer
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program, space = situation.program, api.namespace_of(situation.program)
    shared = [hazard for hazard in situation.hazards("shared-line") if hazard.is_error]
    calls = [call for hazard in shared if (call := program.call_at(hazard.site.location, "SetValue"))]
    edits: list[Edit] = []
    names: list[str] = []
    for number, call in enumerate(dict.fromkeys(calls), 1):
        statement, element = call.node.statement, call.receiver and api.element_type(program, call.receiver)
        cell = element and new_buffer(program, "cell" + str(number) * (number > 1), element, statement)
        if not (cell and call.receiver and statement.in_block):
            return
        (index, value), parameters = call.arguments, f"{space}DataCopyExtParams{{1, sizeof({element}), 0, 0, 0}}"
        lines = [
            cell.declaration,
            f"{cell.name}.SetValue(0, {value.text});",
            *event_lines(program, "S_MTE3", statement, names),
            f"{space}DataCopyPad({call.receiver.text}[{index.text}], {cell.name}, {parameters});",
            *event_lines(program, "MTE3_S", statement, names),
        ]
        edits += [*cell.edits, replace_with_lines(statement, lines)]
    if edits:
        message = "Several cores SetValue into one 64-byte line, and each writes the whole line back."
        change = "Store through UB with DataCopyPad."
        yield Candidate("cache-line", calls[0].node.location, message, change, tuple(edits), is_large=True)
