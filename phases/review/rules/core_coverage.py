"""For some size, the cores' stores do not cover the output exactly once.

The host's arithmetic and the kernel's loops are worked through for ragged and round sizes. Each core
should start where the one before it ends, and the last should end with the data. Stores that overlap with
the same values still count, since they usually come with a gap at another size.
"""

from collections.abc import Iterator
from itertools import pairwise

from ....core.finding import Related
from ....core.wording import counted
from ....instrument.cpp.flow import BLOCK_INDEX, backward_slice, definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.dryrun.record import DryRun
from ....instrument.dryrun.values import SIZES
from ..coverage import Gap, drops_tail, output_gaps, touches
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _start_of_core(program: Program, roots: list[Node]) -> Node | None:
    """The product with the core's index that the stores' offsets come from. In a branch, the last one."""
    products = [
        node
        for origin in backward_slice(program, roots, limit=4)
        for node in origin.find("binary_expression")
        if node.operator == "*"
        and any(
            call.name in BLOCK_INDEX for side in node.children for d in definitions(program, side) for call in d.calls()
        )
    ]
    return max(products, key=lambda node: node.start, default=None)


def _blame(program: Program, run: DryRun, gap: Gap) -> Node:
    """A gap between cores comes from their starts, and one at the end from how many there are."""
    stores = touches(run, gap.tensor, writing=True)
    launch = next(launch for launch in program.launches if launch.call.node is run.launches[-1].node)
    if gap.before is None:
        return stores[0].step.node if stores else launch.call.node
    step = gap.before.step
    overlap = any(a.core != b.core and a.span.overlaps(b.span) for a, b in pairwise(stores))
    following = next((touch for touch in stores if touch.span.begin >= gap.end), None)
    if overlap or (following and following.core != gap.before.core):
        roots = [node.arguments[0] for node in map(Call, filter(None, (step.bound_at, step.node)))]
        return _start_of_core(program, roots) or step.node
    # The division that lost exactly what is missing, or else the number of blocks.
    missing = (gap.end - gap.begin) // max(SIZES[gap.tensor.element], 1)
    rounding = [
        node
        for node, (a, b) in run.divisions.items()
        if node.operator == "/" and b and a % b and a % b in (missing, missing // run.shape[-1])
    ]
    return rounding[0] if rounding else step.node if following else definitions(program, launch.blocks)[0]


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for run, gap in output_gaps(subject.runs(whole=True)):
        if not drops_tail(gap):
            related = (Related(gap.before.step.node.location, "the store before the gap"),) if gap.before else ()
            message = (
                f"For {run.label}, on {counted(run.launches[-1].blocks, 'core')}, nothing stores {gap} of the output."
            )
            yield Match(_blame(subject.program, run, gap), message, related)
            return


RULE = Rule(
    layer="tiling",
    item="The cores' ranges cover the data",
    kind="core-split",
    likelihood=7,
    signatures=("never-written", "one-core-passes"),
    shows_as=("never-written", "cores-overlap", "all-zero"),
    yields_to=("varying-stride", "zero-tail", "split-drops-remainder", "length-in-elements", "offset-in-bytes"),
    example=Example(
        "split",
        "int64_t share = std::max<int64_t>(total / cores, 1);\nint64_t blocks = std::min(cores, total);",
        "int64_t share = std::max<int64_t>(total / cores, 1);\nint64_t blocks = (total + share - 1) / share;",
    ),
    check=_check,
)
