"""An access that may overtake a store of its vector function gets a LocalMemBar before it."""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.functions import REGISTER_RACE
from ....core.messages import say
from ....instrument.ascendc import registers
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import insert_before
from ..candidate import Candidate, Situation, together


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields barriers for the races that matter: first outside the loops that lack the store, then at the access."""
    races = [hazard for hazard in situation.hazards(REGISTER_RACE) if hazard.is_error]
    for is_hoisted in (True, False):
        parts = {}
        for race in races:
            access, store = (registers.call_at(situation.program, site) for site in (race.site, race.other))
            if access is None or store is None:
                continue
            statement = _before_loops(access.node, store.node) if is_hoisted else access.node.statement
            space, later = registers.namespace_of(access), "VEC_STORE" if race.facts["write"] else "VEC_LOAD"
            barrier = f"{space}LocalMemBar<{space}MemType::VEC_STORE, {space}MemType::{later}>();"
            parts[statement, barrier] = Candidate(
                REGISTER_RACE.finding,
                access.node.location,
                say("{call} may overtake an earlier store to the same bytes.", call=access.name),
                say("Put a LocalMemBar between them."),
                tuple(insert_before(statement, [barrier])),
                related=(Related(store.node.location, say("the earlier store")),),
            )
        if parts:
            yield together(list(parts.values()))


def _before_loops(access: Node, store: Node) -> Node:
    """Returns the outermost loop around the access that does not hold the store, or else its own statement."""
    statement = access.statement
    while (loop := statement.enclosing("for_statement")) and not loop.contains(store):
        statement = loop
    return statement
