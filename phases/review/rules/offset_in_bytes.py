"""A GlobalTensor indexed with a number of bytes.

The index counts elements, so multiplying it by the element's size lands two or four times too far.
"""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.flow import definitions
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule


def _scaled_by_size(expression: Node) -> bool:
    parents = [node.parent for node in expression.find("sizeof_expression") if node.parent]
    divides = any(node.operator == "/" for node in expression.find("binary_expression"))
    return not divides and any(parent.operator == "*" for parent in parents)


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    for copy in api.copies(program):
        if copy.offset is None or api.element_type(program, copy.gm) in ("uint8_t", "int8_t", "bool"):
            continue
        parts = [copy.offset, *(value for use, _ in program.uses(copy.offset) for value in definitions(program, use))]
        for part in filter(_scaled_by_size, parts):
            yield (
                part,
                f"`{part.code}` counts bytes, but it indexes `{copy.gm.code.partition('[')[0]}`, "
                "which counts elements.",
            )


RULE = Rule("gm-offset", 9, frozenset({"tile-periodic", "constant-passes", "never-written"}), _check)
