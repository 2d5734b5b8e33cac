"""The index from a reduction is read through a tensor of integers."""

from collections.abc import Iterator

from ....core.kinds.arithmetic import TYPE_MISMATCH
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_INTEGER_OF_ITS_SIZE = {"float": "int32_t", "half": "uint16_t"}


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields one for each read that the review suspects. A variable that takes the index changes its type too."""
    program = situation.program
    for suspect in situation.evidence.suspects:
        read = program.call_at(suspect.location, "GetValue") if suspect.kind is TYPE_MISMATCH else None
        if read is None or read.receiver is None:
            continue
        element = api.element_type(program, read.receiver) or ""
        if integer := _INTEGER_OF_ITS_SIZE.get(element):
            edits = [replace(read.receiver, f"{read.receiver.text}.ReinterpretCast<{integer}>()")]
            declared = read.node.statement.get("type")
            if declared and declared.text == element:
                edits.append(replace(declared, integer))
            change = say("Read it through ReinterpretCast<{type}>.", type=integer)
            yield Candidate(TYPE_MISMATCH, suspect.location, suspect.message, change, tuple(edits), suspect.related)
