"""A mask that is used on lanes of another width is made for those."""

from collections.abc import Iterator

from ....core.kinds.functions import WRONG_MASK_WIDTH
from ....core.messages import say
from ....instrument.ascendc import registers
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_TYPES_BY_BITS = {8: "uint8_t", 16: "half", 32: "float", 64: "int64_t"}


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields each such mask with the type of the lanes that it is used on."""
    uses = {
        (call, hazard.facts["used_for"]): hazard
        for hazard in situation.hazards(WRONG_MASK_WIDTH)
        if (call := registers.call_at(situation.program, hazard.site)) and call.template_arguments
    }
    for (call, bits), hazard in uses.items():
        if call.name not in registers.MASK_MAKERS or bits not in _TYPES_BY_BITS:
            continue
        yield Candidate(
            WRONG_MASK_WIDTH.finding,
            call.node.location,
            WRONG_MASK_WIDTH.word(hazard.facts),
            say("Make it for `{code}`.", code=_TYPES_BY_BITS[bits]),
            (replace(call.template_arguments[0], _TYPES_BY_BITS[bits]),),
        )
