"""A size or an offset that overflows 32 bits for a tensor of 2^33 elements.

Keep totals and GM offsets in 64 bits, or have the host refuse such tensors. This is a note, since many
operators never meet one.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import OVERFLOW
from ....core.messages import say
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_LARGEST_IN_32_BITS = (2**31 - 1, 2**32 - 1)


def _check(subject: ReviewSubject) -> Iterator[Match]:
    subject.started_dry_runs()
    # A run that overflows may well do no work, or never get to its launch.
    for run in subject.dry_runner.runs:
        for node, value, into, largest in run.narrowings:
            if largest in _LARGEST_IN_32_BITS:
                yield Match(node, say("For {run}, {value} does not fit {type}.", run=run.label, value=value, type=into))
                return


RULE = Rule(
    layer="boundaries",
    item=say("Tiling does not overflow 32 bits"),
    kind=OVERFLOW,
    likelihood=2,
    severity="note",
    example=RuleExample(
        "total",
        "uint32_t total = x.numel();",
        "TORCH_CHECK(x.numel() < 2000000000);\nuint32_t total = x.numel();",
    ),
    check=_check,
)
