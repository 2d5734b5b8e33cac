"""DataCopy with the length of a last, shorter tile.

DataCopy moves whole 32-byte blocks and silently drops the rest. Use DataCopyPad, whose length is in bytes.
A length that has been rounded to a multiple is not flagged.
"""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.flow import definitions
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule


def _is_a_remainder(expression: Node) -> bool:
    expression = expression.stripped()
    if expression.kind == "call_expression":
        return expression["function"].name.lower() == "min"
    return expression.kind == "conditional_expression" or expression.operator in ("-", "%")


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    for copy in api.copies(program):
        if copy.by_count and copy.length and any(map(_is_a_remainder, definitions(program, copy.length))):
            yield (
                copy.call.node,
                f"`{copy.length.code}` can be a tail of any length, "
                "and DataCopy drops what does not fill a 32-byte block.",
            )


RULE = Rule("tail-alignment", 4, frozenset({"tail-only"}), _check)
