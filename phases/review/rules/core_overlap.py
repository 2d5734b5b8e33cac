"""For some size, two cores store to the same elements of the output.

The result then depends on which core is last. This is usually a share or a copy that was rounded up to a
block. Atomic stores may overlap.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.ordering import CORE_OVERLAP
from ....core.messages import say
from ....core.signature import Mark
from ..rule import Match, Rule, RuleExample, in_whole_dry_runs
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    collision = next(run.collisions(), None)
    if collision is None:
        return
    message = say(
        "For {run}, cores {first} and {second} both store element {element} of the output.",
        run=run.label,
        first=collision.cores[0],
        second=collision.cores[1],
        element=collision.element,
    )
    related = (Related(collision.bound_at.location, say("the core's start")),) if collision.bound_at else ()
    yield Match(collision.node, message, related, topic="the first overlap")


RULE = Rule(
    layer="tiling",
    item=say("No two cores store the same elements"),
    kind=CORE_OVERLAP,
    likelihood=6,
    signatures=(Mark.CORES_OVERLAP,),
    shows_as=(Mark.CORES_OVERLAP, CORE_OVERLAP),
    example=RuleExample(
        "length",
        "int64_t length = total - start < share + 16 ? total - start : share + 16;",
        "int64_t length = total - start < share + 1 ? total - start : share;",
    ),
    check=in_whole_dry_runs(_check),
    check_trace=_check,
)
