"""Several rounding steps in a row on half tensors.

Half has eleven significant bits and overflows at 65504, and every step rounds again. Cast to float,
compute, and cast back once. A single Add or Mul rounds once either way and is not flagged.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....instrument import api
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule


def _may_be_half(program: Program, tensor: Node, depth: int = 0) -> bool:
    element = api.element_type(program, tensor)
    if element in ("half", "float16_t"):
        return True
    if element is None or element == "float" or element.endswith("_t") or depth > 4:
        return False
    # Code under `if constexpr` on the type was written with the type in mind.
    if api.under_type_test(tensor):
        return False
    variable = program.base_of(tensor)
    if variable and variable.is_parameter:
        return any(_may_be_half(program, argument, depth + 1) for argument in variable.values)
    instantiations = [
        node for file in program.kernel_files for node in file.root.find("template_type", "template_function")
    ]
    own = [node for node in instantiations if program.class_body(node.name) or program.callees(node.name, node)]
    return any(argument.text == "half" for node in own for argument in node["arguments"].children)


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    by_block = defaultdict(list)
    for vector in api.vector_calls(program):
        if vector.call.name in api.ROUNDING and _may_be_half(program, vector.tensors[0]):
            by_block[vector.call.node.enclosing("compound_statement")].append(vector.call)
    for calls in by_block.values():
        costly = [call for call in calls if call.name == "Exp" or "Sum" in call.name]
        if len(calls) > 1 or any("Sum" in call.name for call in calls):
            names = ", ".join(call.name for call in calls)
            yield (costly or calls)[0].node, f"Computed in half, with a rounding after every step: {names}."


RULE = Rule("no-upcast", 5, frozenset({"half-only", "slightly-off", "non-finite"}), _check)
