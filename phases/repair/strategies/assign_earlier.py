"""A variable that is read before it is set has its assignment moved above that read."""

from collections.abc import Iterator

from ....core.kinds.memory import UNSET_VARIABLE
from ....core.messages import say
from ....instrument.rewrite.edits import insert_before, remove
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a move for each such suspect of the review, within the block that holds both statements."""
    files = situation.program.kernel_files + situation.program.host_files
    for suspect in situation.evidence.suspects:
        if suspect.kind is not UNSET_VARIABLE:
            continue
        statements = (node for file in files for node in file.root.find("expression_statement"))
        assignment = next((node for node in statements if node.spans(suspect.related[0].location)), None)
        if assignment is None or assignment.parent is None:
            continue
        if reader := next((node for node in assignment.parent.children if node.spans(suspect.location)), None):
            edits = (*insert_before(reader, [assignment.text]), remove(assignment))
            change = say("Move `{statement}` above it.", statement=assignment.code)
            yield Candidate(UNSET_VARIABLE, suspect.location, suspect.message, change, edits, suspect.related)
