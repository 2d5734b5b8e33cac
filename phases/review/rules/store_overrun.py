"""A store that runs past the end of its output, usually by taking the full tile length for the last tile.

It overwrites whatever tensor lies behind. A load that reads a little too far is harmless and is not flagged.
"""

from collections.abc import Iterator

from ....core.kinds.memory import GM_BOUNDS
from ....core.kinds.ordering import CORE_OVERLAP
from ....core.messages import say
from ..rule import Match, Rule, RuleExample, in_dry_runs
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    for node, end, size in run.store_overruns():
        message = say(
            "For {run}, this stores up to element {end} of an output of {size}.", run=run.label, end=end, size=size
        )
        yield Match(node, message)


RULE = Rule(
    layer="basics",
    item=say("Copies use the current length"),
    kind=GM_BOUNDS,
    likelihood=7,
    shows_as=(GM_BOUNDS, CORE_OVERLAP),
    example=RuleExample(
        "store",
        "DataCopy(zGm[tile * tileLength], z, tileLength);",
        "DataCopy(zGm[tile * tileLength], z, (n + 15) / 16 * 16);",
    ),
    check=in_dry_runs(_check),
    check_trace=_check,
)
