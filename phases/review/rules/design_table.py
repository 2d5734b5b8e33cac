"""The total of design.md's UB table is neither the bytes that the kernel allocates nor the host's bytes per element.

One of the three is out of date. A table whose total is a formula and not a number is not read.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....core.finding import Location, Related
from ....core.kinds.memory import UB_BUDGET
from ....core.messages import listed, say
from ..rule import Match, Rule, RuleExample
from ..runs.budget import allowance_of
from ..runs.dry import DryRunView
from ..runs.traced import TracedRun
from ..runs.view import Unchecked
from ..subject import ReviewSubject


def _stated_totals(subject: ReviewSubject) -> tuple[set[int], Related]:
    """Returns the figures in the table's rows of totals, and the first such row."""
    if subject.design is None or not (rows := subject.design.ub_totals):
        raise Unchecked(say("there is no design.md with a total in its UB table"))
    figures = {figure for _, row in rows for figure in row}
    return figures, Related(Location(subject.design.path, rows[0][0]), say("the table's total"))


def _check(subject: ReviewSubject) -> Iterator[Match]:
    stated, row = _stated_totals(subject)
    totals = listed(sorted(stated), " or ")
    by_dtype: dict[str, list[DryRunView]] = defaultdict(list)
    for view in subject.started_dry_runs():
        if view.outer_cores[0].buffers:
            by_dtype[view.run.dtype].append(view)
    for dtype, views in by_dtype.items():
        uses = [next(view.ub_uses()) for view in views]
        allocated = {use.bytes for use in uses}
        allowance = allowance_of(subject.program, views[0], subject.chip.ub_bytes)
        if stated & allocated or (allowance and allowance.bytes_per_element in stated):
            continue
        if allowance:
            message = say(
                "For {dtype}, the host allows {bytes} bytes per element, but design.md says {totals}.",
                dtype=dtype,
                bytes=allowance.bytes_per_element,
                totals=totals,
            )
            yield Match(allowance.division, message, (row,))
        elif len(allocated) == 1:  # buffers that follow the input's size have no one total to compare
            message = say(
                "For {dtype}, the buffers take {bytes} bytes, but design.md says {totals}.",
                dtype=dtype,
                bytes=uses[0].bytes,
                totals=totals,
            )
            yield Match(uses[0].buffers[0].made_at, message, (row,))


def _check_trace(subject: ReviewSubject, run: TracedRun) -> Iterator[Match]:
    """Confirms a total in bytes. Any other figure may be the bytes per element, or hold for another size."""
    stated, _ = _stated_totals(subject)
    if not any(use.bytes in stated for use in run.ub_uses()):
        raise Unchecked(say("a trace does not show the host's bytes per element"))
    return iter(())


RULE = Rule(
    layer="tiling",
    item=say("The buffers agree with the design's table"),
    kind=UB_BUDGET,
    likelihood=3,
    shows_as=(UB_BUDGET,),
    example=RuleExample(
        "tile",
        "int64_t tileLength = ubSize / 24 / 64 * 64;",
        "int64_t tileLength = ubSize / (6 * 2 + 2 * 4) / 32 * 32;",
    ),
    check=_check,
    check_trace=_check_trace,
)
