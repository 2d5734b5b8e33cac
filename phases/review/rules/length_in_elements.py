"""DataCopyPad given a number of elements.

Its length counts bytes, so only a half or a quarter of the data moves. Multiply by the element's size.
"""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.ascendc.units import is_wide
from ....instrument.cpp.flow import definitions
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    counts = [vector.count for vector in subject.vectors if vector.count]
    in_elements = {origin for count in counts for origin in definitions(program, count) if program.uses(origin)}
    for copy in subject.copies:
        elements = api.element_type(program, copy.gm), api.element_type(program, copy.local) or "T"
        if copy.call.name != "DataCopyPad" or not copy.length or not all(map(is_wide, elements)):
            continue
        unit = subject.units.of(copy.length)
        if unit == "elements" or (unit is None and in_elements.issuperset(definitions(program, copy.length))):
            yield Match(
                copy.length, f"DataCopyPad counts bytes, but `{copy.length.stripped().code}` is a number of elements."
            )


RULE = Rule(
    layer="copies",
    item="DataCopyPad lengths count bytes",
    kind="copy-length",
    likelihood=9,
    signatures=("never-written", "non-finite"),
    example=Example(
        "params",
        "DataCopyExtParams params{1, (uint32_t)n, 0, 0, 0};",
        "DataCopyExtParams params{1, (uint32_t)(n * 2), 0, 0, 0};",
    ),
    check=_check,
)
