"""DataCopyPad given a number of elements.

Its length counts bytes, so only a half or a quarter of the data moves. Multiply by the element's size.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import COPY_LENGTH
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import CountUnit
from ....instrument.ascendc.units import is_wide
from ....instrument.cpp.flow import definitions
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    # Whatever gives a vector call its count is a number of elements.
    counts = [vector.count for vector in subject.vectors if vector.count]
    in_elements = {origin for count in counts for origin in definitions(program, count) if program.uses(origin)}
    for copy in subject.copies:
        if copy.length_unit is not CountUnit.BYTES or copy.length is None:
            continue
        elements = api.element_type(program, copy.gm), api.element_type(program, copy.local) or "T"
        if not all(map(is_wide, elements)):
            continue
        unit = subject.units.of(copy.length)
        if unit is CountUnit.ELEMENTS or (unit is None and in_elements.issuperset(definitions(program, copy.length))):
            given = copy.length.stripped().code
            message = say("DataCopyPad counts bytes, but `{given}` is a number of elements.", given=given)
            yield Match(copy.length, message)


RULE = Rule(
    layer="copies",
    item=say("DataCopyPad lengths count bytes"),
    kind=COPY_LENGTH,
    likelihood=9,
    signatures=(Mark.NEVER_WRITTEN, Mark.NON_FINITE),
    example=RuleExample(
        "params",
        "DataCopyExtParams params{1, (uint32_t)n, 0, 0, 0};",
        "DataCopyExtParams params{1, (uint32_t)(n * 2), 0, 0, 0};",
    ),
    check=_check,
)
