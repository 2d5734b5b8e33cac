"""Whether an integer counts elements, bytes or 32-byte blocks, by how it was computed."""

from typing import Literal

from ..cpp.flow import definitions
from ..cpp.program import Program, Variable
from ..cpp.syntax import Call, Node

# `size` is bytes per element.
Unit = Literal["elements", "bytes", "blocks", "size"]

_FROM_CALLS: dict[str, Unit] = {"numel": "elements", "GetShapeSize": "elements", "nbytes": "bytes"}
_FROM_CALLS |= dict.fromkeys(("element_size", "itemsize", "GetSizeByDataType"), "size")
_ONE_BYTE = ("uint8_t", "int8_t", "bool", "char")
_DEEPEST = 12


def is_wide(element: str | None) -> bool:
    return element is not None and element not in _ONE_BYTE


class Units:
    """A plain number has no unit, and neither has a variable that is given values of different units."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[Variable, Unit | None] = {}

    def of(self, node: Node, depth: int = 0) -> Unit | None:
        node = node.stripped()
        if depth > _DEEPEST:
            return None
        if variable := self._program.resolve(node):
            if variable not in self._known:
                self._known[variable] = None
                found: set[Unit | None] = {self.of(v, depth + 1) for v in variable.values if v.compact != "0"}
                is_rescaled = any(
                    value.parent and value.parent.operator in ("*=", "/=", ">>=") for value in variable.values
                )
                self._known[variable] = found.pop() if len(found) == 1 and not is_rescaled else None
            return self._known[variable]
        if node.kind == "sizeof_expression":
            return None if any(name in node.text for name in _ONE_BYTE) else "size"
        if node.kind == "call_expression":
            call = Call(node)
            return self._common(call.arguments, depth) if call.name in ("min", "max") else _FROM_CALLS.get(call.name)
        if node.kind == "conditional_expression" or (node.kind == "binary_expression" and node.operator in "+-"):
            return self._common(node.children[-2:], depth)
        if node.kind == "binary_expression" and node.operator in ("*", "/") and len(node.children) == 2:
            return self._scaled(node, self.of(node.children[0], depth + 1), self.of(node.children[1], depth + 1))
        return None

    def _common(self, nodes: list[Node], depth: int) -> Unit | None:
        found: set[Unit] = {unit for node in nodes if (unit := self.of(node, depth + 1))}
        return found.pop() if len(found) == 1 and "size" not in found else None

    def _scaled(self, node: Node, left: Unit | None, right: Unit | None) -> Unit | None:
        by_block = any(
            all(o.compact in ("32", "ONE_BLK_SIZE") for o in definitions(self._program, c)) for c in node.children
        )
        if node.operator == "/":
            if right == "size":
                return "elements" if left in ("bytes", None) else None
            return "blocks" if left == "bytes" and by_block else None
        units = {left, right}
        if "size" in units:
            # Times a block count, it may be a ratio of two sizes.
            has_division = any(part.operator == "/" for part in node.find("binary_expression"))
            return "bytes" if units <= {"size", "elements", None} and left != right and not has_division else None
        return "bytes" if units == {"bytes", None} or ("blocks" in units and by_block) else None
