"""Whether an integer counts elements, bytes or 32-byte blocks, by how it was computed."""

from ..cpp.flow import definitions
from ..cpp.program import Program
from ..cpp.symbols import Variable
from ..cpp.syntax import Call, Node
from .calls import BLOCK_BYTES, CountUnit

_FROM_CALLS = {
    "numel": CountUnit.ELEMENTS,
    "GetShapeSize": CountUnit.ELEMENTS,
    "nbytes": CountUnit.BYTES,
    "element_size": CountUnit.BYTES_PER_ELEMENT,
    "itemsize": CountUnit.BYTES_PER_ELEMENT,
    "GetSizeByDataType": CountUnit.BYTES_PER_ELEMENT,
}
_ONE_BYTE = ("uint8_t", "int8_t", "bool", "char")
_BLOCK_SIZES = (str(BLOCK_BYTES), "ONE_BLK_SIZE")
_RESCALING = ("*=", "/=", ">>=")
# How many variables and operators are followed. It bounds the work on generated code.
_DEEPEST = 12


def is_wide(element: str | None) -> bool:
    """Tells whether elements of this type take several bytes, so that the unit of a count matters."""
    return element is not None and element not in _ONE_BYTE


class UnitInference:
    """Finds the unit of an expression. A plain number has none, nor has a variable with values of several units."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[Variable, CountUnit | None] = {}

    def of(self, node: Node, depth: int = 0) -> CountUnit | None:
        node = node.stripped()
        if depth > _DEEPEST:
            return None
        if variable := self._program.resolve(node):
            return self._of_variable(variable, depth)
        if node.kind == "sizeof_expression":
            return None if any(name in node.text for name in _ONE_BYTE) else CountUnit.BYTES_PER_ELEMENT
        if node.kind == "call_expression":
            call = Call(node)
            return self._common(call.arguments, depth) if call.name in ("min", "max") else _FROM_CALLS.get(call.name)
        if node.kind == "conditional_expression" or (node.kind == "binary_expression" and node.operator in ("+", "-")):
            return self._common(node.children[-2:], depth)
        if node.kind == "binary_expression" and node.operator in ("*", "/") and len(node.children) == 2:
            left, right = (self.of(operand, depth + 1) for operand in node.children)
            combine = self._of_product if node.operator == "*" else self._of_quotient
            return combine(node, left, right)
        return None

    def _of_variable(self, variable: Variable, depth: int) -> CountUnit | None:
        if variable not in self._known:
            self._known[variable] = None  # for values that depend on the variable itself
            found = {self.of(value, depth + 1) for value in variable.values if value.compact != "0"}
            is_rescaled = any(value.parent and value.parent.operator in _RESCALING for value in variable.values)
            if len(found) == 1 and not is_rescaled:
                self._known[variable] = found.pop()
        return self._known[variable]

    def _common(self, nodes: list[Node], depth: int) -> CountUnit | None:
        """Returns the one unit that those of the nodes have which have any."""
        found = {self.of(node, depth + 1) for node in nodes} - {None}
        return found.pop() if len(found) == 1 and CountUnit.BYTES_PER_ELEMENT not in found else None

    def _of_quotient(self, node: Node, left: CountUnit | None, right: CountUnit | None) -> CountUnit | None:
        if right is CountUnit.BYTES_PER_ELEMENT:
            return CountUnit.ELEMENTS if left in (CountUnit.BYTES, None) else None
        return CountUnit.BLOCKS if left is CountUnit.BYTES and self._has_block_size(node) else None

    def _of_product(self, node: Node, left: CountUnit | None, right: CountUnit | None) -> CountUnit | None:
        units = {left, right}
        if CountUnit.BYTES_PER_ELEMENT in units:
            # With a division in it, it may be a ratio of two sizes times a count of blocks.
            has_division = any(part.operator == "/" for part in node.find("binary_expression"))
            is_count = units - {CountUnit.BYTES_PER_ELEMENT} in ({CountUnit.ELEMENTS}, {None})
            return CountUnit.BYTES if is_count and not has_division else None
        if units == {CountUnit.BYTES, None} or (CountUnit.BLOCKS in units and self._has_block_size(node)):
            return CountUnit.BYTES
        return None

    def _has_block_size(self, operation: Node) -> bool:
        """Tells whether one operand is the size of a block."""
        return any(
            all(origin.compact in _BLOCK_SIZES for origin in definitions(self._program, operand))
            for operand in operation.children
        )
