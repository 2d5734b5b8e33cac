"""DataCopy with parameters whose length counts bytes.

In DataCopyParams for DataCopy, the length counts 32-byte blocks. For DataCopyPad the same field counts bytes.
"""

from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for copy in subject.copies:
        if (
            copy.call.name == "DataCopy"
            and not copy.by_count
            and copy.length
            and subject.units.of(copy.length) == "bytes"
        ):
            yield Match(
                copy.length, f"DataCopy counts 32-byte blocks here, but `{copy.length.stripped().code}` counts bytes."
            )


RULE = Rule(
    layer="copies",
    item="DataCopyParams lengths count blocks",
    kind="copy-length",
    likelihood=8,
    example=Example(
        "load",
        "DataCopy(y, yGm[tile * tileLength], DataCopyParams{1, (uint16_t)(n * sizeof(half)), 0, 0});",
        "DataCopy(y, yGm[tile * tileLength], DataCopyParams{1, (uint16_t)((n * sizeof(half) + 31) / 32), 0, 0});",
    ),
    check=_check,
)
