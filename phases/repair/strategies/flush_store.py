"""A run of unaligned stores ends with the call that empties their carry register."""

from collections.abc import Iterator

from ....core.kinds.functions import UNFLUSHED_STORE
from ....core.messages import say
from ....instrument.ascendc import registers
from ....instrument.rewrite.edits import insert_after
from ..candidate import Candidate, Situation

# The pointer, the register and the carry register. A fourth is the count.
_LEAST_ARGUMENTS = 3


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields that call after each loop around the store, from the outermost in, and last after the store itself."""
    for hazard in situation.hazards(UNFLUSHED_STORE):
        call = registers.call_at(situation.program, hazard.site)
        if call is None or call.name not in registers.UNALIGNED_STORES or len(call.arguments) < _LEAST_ARGUMENTS:
            continue
        pointer, _, carry, *count = call.arguments
        flush = f"{call.qualifier}{call.name}Post({pointer.text}, {carry.text}{', 0' if count else ''});"
        statements = [call.node.statement]
        while loop := statements[-1].enclosing("for_statement"):
            statements.append(loop)
        for statement in reversed(statements):
            yield Candidate(
                UNFLUSHED_STORE.finding,
                call.node.location,
                UNFLUSHED_STORE.word(hazard.facts),
                say("Call {call}Post after the last of these stores.", call=call.name),
                tuple(insert_after(statement, [flush])),
            )
