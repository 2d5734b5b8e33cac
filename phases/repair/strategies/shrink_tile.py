"""Buffers that do not fit in UB, and whose size is a constant of the kernel, have it halved until they do."""

from collections.abc import Iterator

from ....core.kinds.memory import UB_BUDGET
from ....core.messages import say
from ....instrument.cpp.flow import backward_slice
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation
from ..writing import integer_value

_SMALLEST_TILE = 512  # a smaller number is more likely an alignment, or a count of buffers
_MOST_CONSTANTS = 2


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a smaller value for the largest literals that go into the buffers' sizes."""
    program, excess = situation.program, situation.evidence.baseline.ub_excess
    if excess is None:
        return
    needed, capacity = excess.facts["allocated"], excess.facts["size"]
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    values = {node: integer_value(node) or 0 for node in backward_slice(program, sizes)}
    tiles = sorted((node for node in values if values[node] >= _SMALLEST_TILE), key=lambda node: -values[node])
    for node in tiles[:_MOST_CONSTANTS]:
        tile = smaller = values[node]
        while smaller * needed > tile * capacity:  # as if every buffer grew with the tile
            smaller //= 2
        message = say(
            "With a tile of {tile}, the buffers need {needed} bytes of UB and there are {capacity}.",
            tile=tile,
            needed=needed,
            capacity=capacity,
        )
        change = say("Use a tile of {tile}.", tile=smaller)
        yield Candidate(UB_BUDGET, node.location, message, change, (replace(node, str(smaller)),))
