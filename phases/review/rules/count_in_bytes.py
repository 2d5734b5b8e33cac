"""A vector call or a DataCopy given a number of bytes.

Both count elements, so they cover two or four times too much.
"""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.ascendc.units import is_wide
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    counts = [(vector.call, vector.tensors[0], vector.count) for vector in subject.vectors]
    counts += [(copy.call, copy.local, copy.length) for copy in subject.copies if copy.by_count]
    for call, tensor, count in counts:
        if count and is_wide(api.element_type(subject.program, tensor)) and subject.units.of(count) == "bytes":
            yield Match(count, f"{call.name} counts elements, but `{count.stripped().code}` counts bytes.")


RULE = Rule(
    layer="api",
    item="Vector counts are in elements",
    kind="vector-count",
    likelihood=8,
    example=Example(
        "arithmetic",
        "uint32_t size = n * sizeof(float);\nAdd(a, a, b, size);",
        "uint32_t size = n * sizeof(float);\nAdd(a, a, b, size / sizeof(float));",
    ),
    check=_check,
)
