"""An accumulator keeps its inactive lanes."""

from collections.abc import Iterator

from ....core.kinds.functions import LANES_ZEROED
from ....core.messages import say
from ....instrument.ascendc import registers
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation, together


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the merging form of all the instructions whose zeroed lanes are used."""
    parts = {}
    for hazard in situation.hazards(LANES_ZEROED):
        call = registers.call_at(situation.program, hazard.site)
        if call is None or call.name not in registers.MERGING:
            continue
        space = registers.namespace_of(call)
        given = call.template_arguments[0].text if call.template_arguments else None
        element = given or registers.element_type(situation.program, call.arguments[0]) or f"{space}DefaultType"
        parts[call] = Candidate(
            LANES_ZEROED.finding,
            call.node.location,
            LANES_ZEROED.word(hazard.facts),
            say("Make it merge."),
            (replace(call.function, f"{call.qualifier}{call.name}<{element}, {space}MaskMergeMode::MERGING>"),),
        )
    if parts:
        yield together(list(parts.values()))
