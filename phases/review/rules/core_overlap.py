"""For some size, two cores store to the same elements of the output.

The result then depends on which core is last. This is usually a share or a copy that was rounded up to a
block. Atomic stores may overlap.
"""

from collections.abc import Iterator
from itertools import pairwise

from ....core.finding import Related
from ....instrument.dryrun.values import SIZES
from ..coverage import touches
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for run in (run for run in subject.runs(whole=True) if len(run.launches) == 1):
        for tensor in run.outputs:
            for first, second in pairwise(touches(run, tensor, writing=True)):
                if (
                    first.core == second.core
                    or first.step.is_atomic
                    or second.step.is_atomic
                    or not first.span.overlaps(second.span)
                ):
                    continue
                element = second.span.begin // SIZES[first.step.element]
                message = (
                    f"For {run.label}, cores {first.core} and {second.core} both store element {element} of the output."
                )
                bound = first.step.bound_at
                yield Match(first.step.node, message, (Related(bound.location, "the core's start"),) if bound else ())
                return


RULE = Rule(
    layer="tiling",
    item="No two cores store the same elements",
    kind="core-overlap",
    likelihood=6,
    signatures=("cores-overlap",),
    shows_as=("cores-overlap", "core-overlap"),
    example=Example(
        "length",
        "int64_t length = total - start < share + 16 ? total - start : share + 16;",
        "int64_t length = total - start < share + 1 ? total - start : share;",
    ),
    check=_check,
)
