"""A last share or tile whose length is a remainder, which is 0 when the size divides evenly.

The last full share is then never computed. Subtract what the others take from the total instead.
"""

from collections.abc import Iterator

from ....instrument.cpp.flow import backward_slice
from ..coverage import output_gaps
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    lengths = [copy.length for copy in subject.copies if copy.length] + [copy.gm for copy in subject.copies]
    for run, gap in output_gaps(subject.runs(whole=True)):
        feeding = backward_slice(subject.program, lengths, control=True)
        for node, (total, share) in run.divisions.items():
            if node.operator == "%" and share and total % share == 0 and any(part.contains(node) for part in feeding):
                yield Match(node, f"For {run.label}, `{node.code}` is 0, and nothing stores {gap} of the output.")


RULE = Rule(
    layer="tiling",
    item="Exact multiples have a tail too",
    kind="core-split",
    likelihood=9,
    signatures=("never-written",),
    shows_as=("never-written", "all-zero"),
    example=Example(
        "length",
        "int64_t length = GetBlockIdx() == GetBlockNum() - 1 ? total % share : share;",
        "int64_t length = GetBlockIdx() == GetBlockNum() - 1 ? total - start : share;",
    ),
    check=_check,
)
