"""DataCopy with a length that is not a whole number of 32-byte blocks.

DataCopy silently drops the rest. Use DataCopyPad, whose length is in bytes. A length that is rounded up,
or that the host only allows when it is aligned, is not flagged.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import TAIL_ALIGNMENT
from ....core.messages import say
from ....core.signature import Mark
from ..rule import Match, Rule, RuleExample
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if any(copy.by_count for copy in subject.copies):
        for run in subject.dry_runs():
            yield from _check_run(subject, run)


def _check_run(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    for node, asked, moved in run.short_copies():
        message = say(
            "For {run}, this is asked for {asked} elements and moves {moved}: "
            "DataCopy drops what does not fill a 32-byte block.",
            run=run.label,
            asked=asked,
            moved=moved,
        )
        yield Match(node, message)


RULE = Rule(
    layer="copies",
    item=say("No DataCopy drops part of a block"),
    kind=TAIL_ALIGNMENT,
    likelihood=8,
    signatures=(Mark.TAIL_ONLY,),
    shows_as=(Mark.COPY_ROUNDS_DOWN,),
    example=RuleExample(
        "store",
        "DataCopy(zGm[tile * tileLength], z, n);",
        "DataCopy(zGm[tile * tileLength], z, (n + 15) / 16 * 16);",
    ),
    check=_check,
    check_trace=_check_run,
)
