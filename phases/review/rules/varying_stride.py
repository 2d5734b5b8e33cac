"""An offset computed as a tile's or core's number times that tile's or core's own length.

The last one is shorter, so it starts too early. Offsets take the full length; copies take the current one.
"""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.flow import BLOCK_INDEX, backward_slice, conditions_over, counts_iterations, definitions
from ....instrument.program import Program
from ....instrument.syntax import Call, Node
from ..rule import Rule


def _is_core_index(program: Program, node: Node) -> bool:
    origins = [origin.stripped() for origin in definitions(program, node)]
    return all(origin.kind == "call_expression" and Call(origin).name in BLOCK_INDEX for origin in origins)


def _varies_with(program: Program, length: Node, counter: Node) -> bool:
    """Whether the length is chosen between alternatives by something that the counter decides."""
    origins = definitions(program, length)
    choices = [node["condition"] for origin in origins for node in origin.find("conditional_expression")]
    choices += [call.node for origin in origins for call in origin.calls() if call.name.lower() == "min"]
    choices += [condition for origin in origins if len(origins) > 1 for condition in conditions_over(origin)[:1]]
    same_kind = _is_core_index if _is_core_index(program, counter) else counts_iterations
    parts = [part for node in backward_slice(program, choices) for part in node.find("identifier", "call_expression")]
    return any(same_kind(program, part) for part in parts)


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    for expression in backward_slice(program, [copy.gm for copy in api.copies(program)]):
        for product in (node for node in expression.find("binary_expression") if node.operator == "*"):
            # `n * length + correction` is how uneven shares are placed.
            corrected = (
                product.parent is not None and product.parent.operator == "+" and product.parent["left"] is product
            )
            for counter, length in (product.children, product.children[::-1]):
                is_core = _is_core_index(program, counter)
                if (counts_iterations(program, counter) or (is_core and not corrected)) and _varies_with(
                    program, length, counter
                ):
                    whose = "core" if is_core else "tile"
                    yield (
                        product,
                        f"`{length.code}` differs from {whose} to {whose}, "
                        f"so `{product.code}` is not where this {whose} starts.",
                    )


RULE = Rule("gm-offset", 8, frozenset({"tail-only", "never-written", "cores-overlap"}), _check)
