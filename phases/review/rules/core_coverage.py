"""For some size, the cores' stores do not cover the output exactly once.

The host's arithmetic and the kernel's loops are worked through for ragged and round sizes. Each core
should start where the one before it ends, and the last should end with the data. Stores that overlap with
the same values still count, since they usually come with a gap at another size.
"""

from collections.abc import Iterator
from itertools import pairwise

from ....core.finding import Related
from ....core.kinds.memory import NEVER_WRITTEN
from ....core.kinds.tiling import CORE_SPLIT
from ....core.messages import say, say_count
from ....core.signature import Mark
from ....instrument.cpp.flow import (
    BLOCK_INDEX,
    backward_slice,
    definitions,
)
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample, in_whole_dry_runs
from ..runs.view import RunView, TensorUse, Unchecked, Uncovered
from ..subject import ReviewSubject

# How many variables and parameters may lie between a store and its core's start.
_NEAR_THE_STORE = 4


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    for output, gap in run.incomplete_outputs():
        if gap.is_dropped_tail:  # which unaligned-tail reports
            continue
        message = say_count(
            "For {run}, on {count} core, nothing stores elements {first} to {last} of the output.",
            "For {run}, on {count} cores, nothing stores elements {first} to {last} of the output.",
            run.blocks,
            run=run.label,
            first=gap.first,
            last=gap.last,
        )
        related = (Related(gap.before.node.location, say("the store before the gap")),) if gap.before else ()
        yield Match(_blame(subject.program, run, output, gap), message, related, topic="the first gap")


def _blame(program: Program, run: RunView, output: TensorUse, gap: Uncovered) -> Node:
    """Returns the likeliest cause: the cores' starts for a gap between them, and their number for one at the end."""
    stores, before = output.accesses, gap.before
    if before is None:
        if stores:
            return stores[0].node
        if run.launch is None:
            raise Unchecked(say("nothing stores to the output, and the launch was not found"))
        return run.launch
    cores_overlap = any(one.core != other.core and one.overlaps(other) for one, other in pairwise(stores))
    following = next((store for store in stores if store.begin >= gap.end), None)
    if cores_overlap or (following and following.core != before.core):
        calls = [Call(node) for node in (before.bound_at, before.node) if node]
        return _start_of_core(program, [call.arguments[0] for call in calls if call.arguments]) or before.node
    if division := _division_that_lost(run, gap.last - gap.first + 1):
        return division
    # Without the host's arithmetic, nothing shows that the number of blocks is at fault rather than a length.
    if following is None and run.divisions is not None:
        for launch in program.launches:
            if launch.call.node is run.launch:
                return next(iter(definitions(program, launch.blocks)), launch.blocks)
    return before.node


def _start_of_core(program: Program, roots: list[Node]) -> Node | None:
    """Returns the product with the core's index that the stores' offsets come from. In a branch, the last one."""
    products = [
        node
        for origin in backward_slice(program, roots, limit=_NEAR_THE_STORE)
        for node in origin.find("binary_expression")
        if node.operator == "*" and any(_has_core_index(program, factor) for factor in node.children)
    ]
    return max(products, key=lambda node: node.start, default=None)


def _has_core_index(program: Program, factor: Node) -> bool:
    return any(call.name in BLOCK_INDEX for origin in definitions(program, factor) for call in origin.calls())


def _division_that_lost(run: RunView, elements: int) -> Node | None:
    """Returns a division whose remainder is exactly what is missing, in elements or in rows."""
    for node, (dividend, divisor) in (run.divisions or {}).items():
        remainder = dividend % divisor if divisor else 0
        if node.operator == "/" and remainder and remainder in (elements, elements // run.row_length):
            return node
    return None


RULE = Rule(
    layer="tiling",
    item=say("The cores' ranges cover the data"),
    kind=CORE_SPLIT,
    likelihood=7,
    signatures=(Mark.NEVER_WRITTEN, Mark.ONE_CORE_PASSES),
    shows_as=(Mark.NEVER_WRITTEN, NEVER_WRITTEN, Mark.CORES_OVERLAP, Mark.ALL_ZERO),
    yields_to=(
        "split-of-another-length",
        "varying-stride",
        "zero-tail",
        "split-drops-remainder",
        "length-in-elements",
        "offset-in-bytes",
    ),
    example=RuleExample(
        "split",
        "int64_t share = std::max<int64_t>(total / cores, 1);\nint64_t blocks = std::min(cores, total);",
        "int64_t share = std::max<int64_t>(total / cores, 1);\nint64_t blocks = (total + share - 1) / share;",
    ),
    check=in_whole_dry_runs(_check),
    check_trace=_check,
)
