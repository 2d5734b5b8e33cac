"""DataCopyPad given a number of elements.

Its length counts bytes, so only a half or a quarter of the data moves. Multiply by the element's size.
"""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.flow import definitions
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    counts = [vector.count for vector in api.vector_calls(program) if vector.count]
    in_elements = {origin for count in counts for origin in definitions(program, count)}
    for copy in api.copies(program):
        if copy.call.name != "DataCopyPad" or copy.length is None:
            continue
        is_wide = api.element_type(program, copy.gm) not in ("uint8_t", "int8_t", "bool")
        if is_wide and in_elements.intersection(definitions(program, copy.length)):
            yield (
                copy.length,
                f"DataCopyPad counts bytes, but `{copy.length.stripped().code}` is also used as a number of elements.",
            )


RULE = Rule("copy-length", 9, frozenset({"never-written", "non-finite"}), _check)
