"""The total of design.md's UB table is neither the bytes that the kernel allocates nor the host's bytes per element.

One of the three is out of date. A table whose total is a formula and not a number is not read.
"""

from collections.abc import Iterator

from ....core.finding import Location, Related
from ..budget import coefficient
from ..rule import Example, Match, Rule, Unchecked
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if subject.design is None or not (rows := subject.design.ub_totals):
        raise Unchecked("there is no design.md with a total in its UB table")
    stated = {figure for _, figures in rows for figure in figures}
    related = (Related(Location(subject.design.path, rows[0][0]), "the table's total"),)
    runs = [run for run in subject.runs() if run.cores[0].buffers]
    for element in dict.fromkeys(run.element for run in runs):
        own = [run for run in runs if run.element == element]
        found, core = coefficient(subject.program, own[0], subject.chip.ub_bytes), own[0].cores[0]
        allocated = {run.cores[0].ub_bytes for run in own}
        # Buffers that follow the input's size have no one total to compare.
        if stated.isdisjoint(allocated | {found and found[1]}) and (found or len(allocated) == 1):
            what = (
                f"the host allows {found[1]} bytes per element" if found else f"the buffers take {core.ub_bytes} bytes"
            )
            place = found[0] if found else core.buffers[0].made_at
            assert place is not None
            totals = " or ".join(map(str, sorted(stated)))
            yield Match(place, f"For {own[0].label.partition('[')[0]}, {what}, but design.md says {totals}.", related)


RULE = Rule(
    layer="tiling",
    item="The buffers agree with the design's table",
    kind="ub-budget",
    likelihood=3,
    shows_as=("ub-budget",),
    example=Example(
        "tile",
        "int64_t tileLength = ubSize / 24 / 64 * 64;",
        "int64_t tileLength = ubSize / (6 * 2 + 2 * 4) / 32 * 32;",
    ),
    check=_check,
)
