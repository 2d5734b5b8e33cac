"""For some size, a value does not fit its field or its variable of 8 or 16 bits.

An instruction takes 255 repeats and 4095 blocks, and the fields of DataCopyParams have 16 bits. What is
beyond is dropped without a word. Loop over the excess, or use the count form or DataCopyExtParams.
"""

import math
from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for run, _ in subject.first_cores():
        for node, value, into, largest in run.narrowings:
            # A mask of all ones is meant to be cut.
            if largest < 1 << 16 and math.prod(run.shape) < 1 << 31 and value & (value + 1):
                yield Match(node, f"For {run.label}, {value} does not fit {into}, which holds up to {largest}.")


RULE = Rule(
    layer="boundaries",
    item="Repeats, block counts and 16-bit fields do not overflow",
    kind="narrow-field",
    likelihood=8,
    example=Example(
        "arithmetic",
        "Add(a, a, b, 8, n / 8, {1, 1, 1, 1, 1, 1});",
        "Add(a, a, b, 64, (n + 63) / 64, {1, 1, 1, 8, 8, 8});",
    ),
    check=_check,
)
