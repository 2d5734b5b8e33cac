"""A copy whose GM offset is the bare number of the tile.

Tile n starts n tile lengths in, not n elements in. An index that itself advances by a tile is fine.
"""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.flow import counts_iterations
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    for copy in api.copies(program):
        if copy.offset and copy.length and program.uses(copy.length) and counts_iterations(program, copy.offset):
            yield (
                copy.offset,
                f"`{copy.gm.code}` advances by one element per iteration, while the copy moves a whole tile.",
            )


RULE = Rule("gm-offset", 8, frozenset({"tile-periodic", "constant-passes"}), _check)
