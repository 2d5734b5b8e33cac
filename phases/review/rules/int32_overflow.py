"""A size or an offset that overflows 32 bits for a tensor of 2^33 elements.

Keep totals and GM offsets in 64 bits, or have the host refuse such tensors. This is a note, since many
operators never meet one.
"""

from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    subject.runs()
    for run in subject.dry_runner.runs:
        for node, value, into, _ in [entry for entry in run.narrowings if entry.into.endswith("32_t")][:1]:
            yield Match(node, f"For {run.label}, {value} does not fit {into}.")
            return


RULE = Rule(
    layer="boundaries",
    item="Tiling does not overflow 32 bits",
    kind="overflow",
    likelihood=2,
    severity="note",
    example=Example(
        "total",
        "uint32_t total = x.numel();",
        "TORCH_CHECK(x.numel() < 2000000000);\nuint32_t total = x.numel();",
    ),
    check=_check,
)
