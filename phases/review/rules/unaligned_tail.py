"""DataCopy with a length that is not a whole number of 32-byte blocks.

DataCopy silently drops the rest. Use DataCopyPad, whose length is in bytes. A length that is rounded up,
or that the host only allows when it is aligned, is not flagged.
"""

from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if not any(copy.by_count for copy in subject.copies):
        return
    for run, step in subject.steps():
        if step.dropped and step.count and step.count > 0:
            yield Match(
                step.node,
                f"For {run.label}, this is asked for {step.count} elements and moves {step.count - step.dropped}: "
                "DataCopy drops what does not fill a 32-byte block.",
            )


RULE = Rule(
    layer="copies",
    item="No DataCopy drops part of a block",
    kind="tail-alignment",
    likelihood=8,
    signatures=("tail-only",),
    shows_as=("copy-rounds-down",),
    example=Example(
        "store",
        "DataCopy(zGm[tile * tileLength], z, n);",
        "DataCopy(zGm[tile * tileLength], z, (n + 15) / 16 * 16);",
    ),
    check=_check,
)
