"""For some size, a value does not fit its field or its variable of 8 or 16 bits.

An instruction takes 255 repeats and 4095 blocks, and the fields of DataCopyParams have 16 bits. What is
beyond is dropped without a word. Loop over the excess, or use the count form or DataCopyExtParams.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import NARROW_FIELD
from ....core.messages import say
from ..rule import Match, Rule, RuleExample, in_dry_runs
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    for node, value, into, largest in run.truncations():
        is_all_ones = value & (value + 1) == 0
        if is_all_ones:  # such a mask is meant to be cut
            continue
        message = say(
            "For {run}, {value} does not fit {field}, which holds up to {largest}.",
            run=run.label,
            value=value,
            field=into,
            largest=largest,
        )
        yield Match(node, message)


RULE = Rule(
    layer="boundaries",
    item=say("Repeats, block counts and 16-bit fields do not overflow"),
    kind=NARROW_FIELD,
    likelihood=8,
    example=RuleExample(
        "arithmetic",
        "Add(a, a, b, 8, n / 8, {1, 1, 1, 1, 1, 1});",
        "Add(a, a, b, 64, (n + 63) / 64, {1, 1, 1, 8, 8, 8});",
    ),
    check=in_dry_runs(_check),
    check_trace=_check,
)
