"""On Ascend 950, a TPipe of the tile library with an on-chip direction is given a buffer in GM.

Such a pipe ignores the buffer. It puts each tile into the consumer's memory as it is, and frees no slot by itself. Code
that comes from A2 needs the direction that ends in _GM. A null pointer in that place is not flagged.
"""

from collections.abc import Iterator

from ....core.chips import A950, PLAIN_950
from ....core.finding import Related
from ....core.kinds.ordering import PIPE_DIRECTION
from ....core.messages import say
from ....instrument.ascendc.tile_pipes import ignored_rings
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if subject.chip.architecture is not A950:
        return
    for direction, ring in ignored_rings(subject.program):
        message = say(
            "{direction} keeps this pipe on the chip, and so it ignores the ring `{ring}` in GM.",
            direction=direction.name,
            ring=ring.code,
        )
        yield Match(direction, message, (Related(ring.location, say("the pipe is given its ring here")),))


RULE = Rule(
    layer="api",
    item=say("No on-chip pipe is given a ring in GM"),
    kind=PIPE_DIRECTION,
    likelihood=8,
    example=RuleExample(
        "handover",
        "using Ring = pto::TPipe<0, pto::Direction::DIR_C2V, 1024, 2>;\nRing ring(zGm.GetPhyAddr(), 0, 0);",
        "using Ring = pto::TPipe<0, pto::Direction::DIR_C2V, 1024, 2>;\nRing ring((void*)0x0, 0, 0);",
        PLAIN_950,
    ),
    check=_check,
)
