"""A copy whose GM offset is the bare number of the tile.

Tile n starts n tile lengths in, not n elements in. An index that itself advances by a tile is fine, and
so is a copy of one element.
"""

from collections.abc import Iterator

from ....instrument.cpp.flow import counts_iterations, definitions
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for copy in subject.copies:
        if not (copy.offset and copy.length and counts_iterations(program, copy.offset)):
            continue
        lengths = definitions(program, copy.length)
        if all(subject.units.of(length) != "size" for length in lengths) and any(map(program.uses, lengths)):
            yield Match(
                copy.offset,
                f"`{copy.gm.code}` advances by one element per iteration, while the copy moves a whole tile.",
            )


RULE = Rule(
    layer="basics",
    item="Offsets advance by whole tiles",
    kind="gm-offset",
    likelihood=8,
    signatures=("tile-periodic", "constant-passes"),
    example=Example(
        "load",
        "DataCopyPad(y, yGm[tile], params, pad);",
        "int64_t at = tile * tileLength;\nDataCopyPad(y, yGm[at], params, pad);",
    ),
    check=_check,
)
