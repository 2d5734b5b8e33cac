"""An offset computed as a tile's or core's number times that tile's or core's own length.

The last one is shorter, so it starts too early. Offsets take the full length; copies take the current one.
"""

from collections.abc import Iterator
from itertools import permutations

from ....instrument.cpp.flow import BLOCK_INDEX, backward_slice, conditions_over, counts_iterations, definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _is_core_index(program: Program, node: Node) -> bool:
    origins = [origin.stripped() for origin in definitions(program, node)]
    return bool(origins) and all(o.kind == "call_expression" and Call(o).name in BLOCK_INDEX for o in origins)


def _counters(program: Program, node: Node) -> set[object]:
    """The loop counters behind a name, or the core's index."""
    if _is_core_index(program, node):
        return {"core"}
    variable = program.resolve(node.stripped())
    if variable is None or not counts_iterations(program, node):
        return set()
    return {variable, *filter(None, (program.resolve(value.stripped()) for value in variable.values))}


def _varies_with(program: Program, length: Node, counter: set[object]) -> bool:
    """Whether the length is chosen between alternatives by something that this very counter decides."""
    origins = definitions(program, length)
    choices = [node["condition"] for origin in origins if (node := origin.stripped()).kind == "conditional_expression"]
    choices += [
        node for o in origins if (node := o.stripped()).kind == "call_expression" and Call(node).name.lower() == "min"
    ]
    choices += [
        c
        for origin in origins
        if len(origins) > 1
        for c in conditions_over(origin)[:1]
        if c.parent and c.parent.kind == "condition_clause"
    ]
    near = backward_slice(program, choices, limit=2)
    return any(
        _counters(program, part) & counter for node in near for part in node.find("identifier", "call_expression")
    )


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for expression in backward_slice(program, [copy.gm for copy in subject.copies], limit=3):
        for product in (node for node in expression.find("binary_expression") if node.operator == "*"):
            holder = product.parent
            # `n * length + correction` is how uneven shares are placed, and a branch may hold only the full ones.
            corrected = holder is not None and holder.operator == "+" and holder["left"] is product
            for counter, length in permutations((product["left"], product["right"])):
                counters = _counters(program, counter)
                if "core" in counters and (corrected or conditions_over(product)):
                    continue
                if counters and _varies_with(program, length, counters):
                    whose = "core" if "core" in counters else "tile"
                    message = f"`{length.code}` differs from {whose} to {whose}, "
                    yield Match(product, message + f"so `{product.code}` is not where this {whose} starts.")


RULE = Rule(
    layer="basics",
    item="Offsets use the full length, not the current one",
    kind="gm-offset",
    likelihood=9,
    signatures=("tail-only", "never-written", "cores-overlap"),
    example=Example(
        "store",
        "DataCopyPad(zGm[tile * n], z, params);",
        "DataCopyPad(zGm[tileLength * tile], z, params);",
    ),
    check=_check,
)
