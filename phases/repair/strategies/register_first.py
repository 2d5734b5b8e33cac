"""A core that leaves early does so only after it has registered its Matmul objects, for its cube core waits for it."""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.ordering import CORE_HANG
from ....core.messages import say
from ....instrument.ascendc import cube
from ....instrument.rewrite.edits import insert_before, remove
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the registration moved before the first branch that returns ahead of it."""
    if not situation.hazards(CORE_HANG):
        return
    for call in situation.program.kernel_calls:
        registration = call.node.statement
        if call.name != cube.REGISTRATION or registration.parent is None:
            continue
        earlier = (statement for statement in registration.parent.children if statement.start < registration.start)
        leaving = next((one for one in earlier if one.kind == "if_statement" and one.find("return_statement")), None)
        if leaving is None:
            continue
        yield Candidate(
            CORE_HANG.finding,
            leaving.location,
            say("A vector core that returns here never signs off, and its cube core waits for that for ever."),
            say("Move {call} before this.", call=call.name),
            (remove(registration), *insert_before(leaving, [registration.text])),
            related=(Related(registration.location, say("the cube core waits here")),),
        )
