"""A copy whose GM offset is the bare number of the tile.

Tile n starts n tile lengths in, not n elements in. An index that itself advances by a tile is fine, and
so is a copy of one element.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import GM_OFFSET
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.ascendc.calls import CountUnit
from ....instrument.cpp.flow import counts_iterations, definitions
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for copy in subject.copies:
        if not (copy.offset and copy.length and counts_iterations(program, copy.offset)):
            continue
        lengths = definitions(program, copy.length)
        is_one_element = any(subject.units.of(length) is CountUnit.BYTES_PER_ELEMENT for length in lengths)
        if not is_one_element and any(map(program.uses, lengths)):
            message = say(
                "`{tensor}` advances by one element per iteration, while the copy moves a whole tile.",
                tensor=copy.gm.code,
            )
            yield Match(copy.offset, message)


RULE = Rule(
    layer="basics",
    item=say("Offsets advance by whole tiles"),
    kind=GM_OFFSET,
    likelihood=8,
    signatures=(Mark.TILE_PERIODIC, Mark.CONSTANT_PASSES),
    example=RuleExample(
        "load",
        "DataCopyPad(y, yGm[tile], params, pad);",
        "int64_t at = tile * tileLength;\nDataCopyPad(y, yGm[at], params, pad);",
    ),
    check=_check,
)
