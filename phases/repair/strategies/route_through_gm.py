"""The on-chip pipes that are given rings in GM get the directions that use those."""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.ordering import PIPE_DIRECTION
from ....core.messages import say
from ....instrument.ascendc.tile_pipes import ignored_rings
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields one change of all the types that the review suspects."""
    suspects = [finding for finding in situation.evidence.suspects if finding.kind is PIPE_DIRECTION]
    directions = list(dict.fromkeys(found.direction for found in ignored_rings(situation.program))) if suspects else []
    if directions:
        first = min(suspects, key=lambda finding: finding.location)
        yield Candidate(
            PIPE_DIRECTION,
            first.location,
            first.message,
            say("Give each such pipe the direction that ends in _GM."),
            tuple(replace(direction, f"{direction.text}_GM") for direction in directions),
            related=tuple(Related(direction.location, say("so does this pipe")) for direction in directions[1:]),
        )
