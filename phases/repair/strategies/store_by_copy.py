"""Cores that SetValue into one 64-byte line overwrite each other. A copy from UB writes only its own bytes."""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.edits import replace
from ....instrument.events import event_lines
from ..buffers import new_buffer
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program, space = situation.program, api.namespace_of(situation.program)
    shared = [hazard for hazard in situation.hazards("shared-line") if hazard.is_error]
    for call in dict.fromkeys(program.call_at(hazard.site.location, "SetValue") for hazard in shared):
        element = call and call.receiver and api.element_type(program, call.receiver)
        if not (call and call.receiver and element and call.node.statement.in_block):
            continue
        statement, (index, value), names = call.node.statement, call.arguments, []
        if (cell := new_buffer(program, "cell", element, statement)) is None:
            continue
        parameters = f"{space}DataCopyExtParams{{1, sizeof({element}), 0, 0, 0}}"
        lines = [
            cell.declaration,
            f"{cell.name}.SetValue(0, {value.text});",
            *event_lines(program, "S_MTE3", statement, names),
            f"{space}DataCopyPad({call.receiver.text}[{index.text}], {cell.name}, {parameters});",
            *event_lines(program, "MTE3_S", statement, names),
        ]
        text = (statement.file.newline + statement.file.indent_at(statement.start)).join(lines)
        message = "Several cores SetValue into one 64-byte line, and each writes the whole line back."
        edits = (*cell.edits, replace(statement, text))
        yield Candidate(
            "cache-line", statement.location, message, "Store through UB with DataCopyPad.", edits, is_large=True
        )
