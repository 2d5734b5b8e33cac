"""A vector call or a DataCopy given a number of bytes.

Both count elements, so they cover two or four times too much.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import VECTOR_COUNT
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import CountUnit
from ....instrument.ascendc.units import is_wide
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    counts = [(vector.call, vector.tensors[0], vector.count) for vector in subject.vectors]
    counts += [(copy.call, copy.local, copy.length) for copy in subject.copies if copy.by_count]
    for call, tensor, count in counts:
        if count and is_wide(api.element_type(subject.program, tensor)) and subject.units.of(count) is CountUnit.BYTES:
            given = count.stripped().code
            yield Match(count, say("{call} counts elements, but `{given}` counts bytes.", call=call.name, given=given))


RULE = Rule(
    layer="api",
    item=say("Vector counts are in elements"),
    kind=VECTOR_COUNT,
    likelihood=8,
    example=RuleExample(
        "arithmetic",
        "uint32_t size = n * sizeof(float);\nAdd(a, a, b, size);",
        "uint32_t size = n * sizeof(float);\nAdd(a, a, b, size / sizeof(float));",
    ),
    check=_check,
)
