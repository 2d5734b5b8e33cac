"""DataCopy with parameters whose length counts bytes.

In DataCopyParams for DataCopy, the length counts 32-byte blocks. For DataCopyPad the same field counts bytes.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import COPY_LENGTH
from ....core.messages import say
from ....instrument.ascendc.calls import CountUnit
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for copy in subject.copies:
        if copy.length_unit is CountUnit.BLOCKS and copy.length and subject.units.of(copy.length) is CountUnit.BYTES:
            given = copy.length.stripped().code
            message = say("DataCopy counts 32-byte blocks here, but `{given}` counts bytes.", given=given)
            yield Match(copy.length, message)


RULE = Rule(
    layer="copies",
    item=say("DataCopyParams lengths count blocks"),
    kind=COPY_LENGTH,
    likelihood=8,
    example=RuleExample(
        "load",
        "DataCopy(y, yGm[tile * tileLength], DataCopyParams{1, (uint16_t)(n * sizeof(half)), 0, 0});",
        "DataCopy(y, yGm[tile * tileLength], DataCopyParams{1, (uint16_t)((n * sizeof(half) + 31) / 32), 0, 0});",
    ),
    check=_check,
)
