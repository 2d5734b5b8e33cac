"""A last share or tile whose length is a remainder, which is 0 when the size divides evenly.

The last full share is then never computed. Subtract what the others take from the total instead.
"""

from collections.abc import Iterator

from ....core.kinds.memory import NEVER_WRITTEN
from ....core.kinds.tiling import CORE_SPLIT
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.cpp.flow import (
    backward_slice,
)
from ....instrument.cpp.program import Program
from ..rule import Match, Rule, RuleExample, in_whole_dry_runs
from ..runs.view import RunView, Unchecked
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    program = subject.program
    for _, gap in run.incomplete_outputs():
        if run.divisions is None:
            if _has_remainder(program):
                raise Unchecked(say("a trace does not show the value of a remainder"))
            return
        extents = [copy.length for copy in subject.copies if copy.length] + [copy.gm for copy in subject.copies]
        feeding = backward_slice(program, extents, control=True)
        for node, (total, share) in run.divisions.items():
            is_zero = node.operator == "%" and share != 0 and total % share == 0
            if is_zero and any(part.contains(node) for part in feeding):
                message = say(
                    "For {run}, `{remainder}` is 0, and nothing stores elements {first} to {last} of the output.",
                    run=run.label,
                    remainder=node.code,
                    first=gap.first,
                    last=gap.last,
                )
                yield Match(node, message)


def _has_remainder(program: Program) -> bool:
    files = (*program.host_files, *program.kernel_files)
    return any(node.operator in ("%", "%=") for file in files for node in file.root.walk())


RULE = Rule(
    layer="tiling",
    item=say("Exact multiples have a tail too"),
    kind=CORE_SPLIT,
    likelihood=9,
    signatures=(Mark.NEVER_WRITTEN,),
    shows_as=(Mark.NEVER_WRITTEN, NEVER_WRITTEN, Mark.ALL_ZERO),
    example=RuleExample(
        "length",
        "int64_t length = GetBlockIdx() == GetBlockNum() - 1 ? total % share : share;",
        "int64_t length = GetBlockIdx() == GetBlockNum() - 1 ? total - start : share;",
    ),
    check=in_whole_dry_runs(_check),
    check_trace=_check,
)
