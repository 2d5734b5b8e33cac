"""An offset computed as a tile's or core's number times that tile's or core's own length.

The last one is shorter, so it starts too early. Offsets take the full length; copies take the current one.
"""

from collections.abc import Iterator
from itertools import permutations

from ....core.kinds.tiling import GM_OFFSET
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.cpp.flow import (
    BLOCK_INDEX,
    backward_slice,
    conditions_over,
    counts_iterations,
    definitions,
)
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_CORE = "core"  # stands for the core's index among loop counters
# How many variables and parameters may lie between a copy and its offset, and between a choice and its counter.
_NEAR_THE_COPY, _NEAR_THE_CHOICE = 3, 2


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for expression in backward_slice(program, [copy.gm for copy in subject.copies], limit=_NEAR_THE_COPY):
        for product in expression.find("binary_expression"):
            if product.operator == "*":
                yield from _check_product(program, product)


def _check_product(program: Program, product: Node) -> Iterator[Match]:
    holder = product.parent
    is_corrected = holder is not None and holder.operator == "+" and holder.get("left") is product
    for counter, length in permutations((product["left"], product["right"])):
        counters = _counters(program, counter)
        # `n * length + correction` is how uneven shares are placed, and a branch may hold only the full ones.
        if _CORE in counters and (is_corrected or conditions_over(product)):
            continue
        if not counters or not _varies_with(program, length, counters):
            continue
        if _CORE in counters:
            message = say(
                "`{length}` differs from core to core, so `{product}` is not where this core starts.",
                length=length.code,
                product=product.code,
            )
        else:
            message = say(
                "`{length}` differs from tile to tile, so `{product}` is not where this tile starts.",
                length=length.code,
                product=product.code,
            )
        yield Match(product, message)


def _is_core_index(program: Program, node: Node) -> bool:
    origins = [origin.stripped() for origin in definitions(program, node)]
    return bool(origins) and all(each.kind == "call_expression" and Call(each).name in BLOCK_INDEX for each in origins)


def _counters(program: Program, node: Node) -> set[object]:
    """Returns the loop counters behind a name, or the core's index."""
    if _is_core_index(program, node):
        return {_CORE}
    variable = program.resolve(node.stripped())
    if variable is None or not counts_iterations(program, node):
        return set()
    return {variable, *filter(None, (program.resolve(value.stripped()) for value in variable.values))}


def _varies_with(program: Program, length: Node, counters: set[object]) -> bool:
    """Tells whether the length is chosen between alternatives by something that this very counter decides."""
    near = backward_slice(program, _choices(definitions(program, length)), limit=_NEAR_THE_CHOICE)
    parts = (part for node in near for part in node.find("identifier", "call_expression"))
    return any(_counters(program, part) & counters for part in parts)


def _choices(origins: list[Node]) -> list[Node]:
    """Returns what decides among a length's values: a `?:`, a `min`, or the `if` around one of several assignments."""
    choices = []
    for origin in origins:
        value = origin.stripped()
        if value.kind == "conditional_expression":
            choices.append(value["condition"])
        elif value.kind == "call_expression" and Call(value).name.lower() == "min":
            choices.append(value)
        conditions = conditions_over(origin) if len(origins) > 1 else []
        if conditions and conditions[0].parent and conditions[0].parent.kind == "condition_clause":
            choices.append(conditions[0])
    return choices


RULE = Rule(
    layer="basics",
    item=say("Offsets use the full length, not the current one"),
    kind=GM_OFFSET,
    likelihood=9,
    signatures=(Mark.TAIL_ONLY, Mark.NEVER_WRITTEN, Mark.CORES_OVERLAP),
    example=RuleExample(
        "store",
        "DataCopyPad(zGm[tile * n], z, params);",
        "DataCopyPad(zGm[tileLength * tile], z, params);",
    ),
    check=_check,
)
