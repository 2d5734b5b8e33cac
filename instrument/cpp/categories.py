"""A coarse type for variables and expressions, which needs neither the vendor's headers nor a compiler."""

import re
from collections.abc import Iterator
from typing import Literal

from .symbols import SymbolTable, Variable
from .syntax import Call, Node

Category = Literal["integer", "real", "local", "global", "queue", "buffer", "pointer", "other"]

_BY_TYPE: dict[str, Category] = {
    "LocalTensor": "local",
    "GlobalTensor": "global",
    "TQue": "queue",
    "TQueBind": "queue",
    "TBuf": "buffer",
    "GM_ADDR": "pointer",
    **dict.fromkeys(("float", "double", "half", "bfloat16_t"), "real"),
    **dict.fromkeys(("int", "size_t"), "integer"),
    **{f"{sign}int{bits}_t": "integer" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
# An operator's result is of the first of these that one of its operands has.
_DOMINANT: tuple[Category, ...] = ("pointer", "local", "real", "integer")
_TENSOR_GETTERS = frozenset({"AllocTensor", "DeQue", "Get", "GetWithOffset", "ReinterpretCast"})
_COUNTING_METHOD = re.compile(r"size|numel|dim|stride|element_size|itemsize|nbytes|[Gg]et_?\w+")
# The fields of the vendor's TCubeTiling that decide results.
MATMUL_TILING_FIELDS = (
    *("M", "N", "Ka", "Kb", "singleCoreM", "singleCoreN", "singleCoreK"),
    *("baseM", "baseN", "baseK", "usedCoreNum"),
)
_OPERATIONS = ("binary_expression", "unary_expression", "conditional_expression")
# How many `auto` variables are followed. It ends the search where one is initialised from itself.
_LONGEST_AUTO_CHAIN = 8


class TypedSymbolTable(SymbolTable):
    """A symbol table that can also tell an integer from a real number, a tensor, a queue or a pointer."""

    def category(self, variable: Variable | None, depth: int = 0) -> Category:
        """Returns the category of a variable."""
        if variable is None or depth > _LONGEST_AUTO_CHAIN:
            return "other"
        declarator = variable.declarator
        if "value" in declarator.fields:
            declarator = declarator.get("declarator") or declarator
        if declarator.kind == "pointer_declarator":
            return "pointer"
        if declarator.kind == "array_declarator":
            return "other"
        declared = self.type_of(variable)
        if declared.kind == "sized_type_specifier":
            return "integer"
        if variable.type.kind == "placeholder_type_specifier" and variable.initialiser:
            return self.category_of(variable.initialiser, depth + 1)
        return _BY_TYPE.get(declared.name or declared.text, "other")

    def category_of(self, expression: Node, depth: int = 0) -> Category:
        """Returns the category of an expression. A cast does not change it."""
        kind = expression.kind
        if kind == "number_literal":
            digits = expression.text.lower()
            has_exponent = "e" in digits and not digits.startswith("0x")
            return "real" if "." in digits or has_exponent else "integer"
        if kind == "sizeof_expression" or (kind == "identifier" and expression.text in self.integer_macros):
            return "integer"
        if kind == "subscript_expression":
            indexed = self.category_of(expression["argument"], depth)
            return indexed if indexed in ("local", "global") else "other"
        if kind == "call_expression" and Call(expression).name in _TENSOR_GETTERS:
            return "local"
        inner = expression.stripped()
        if inner is not expression:
            return self.category_of(inner, depth)
        if kind == "call_expression":
            return self._category_of_result(Call(expression), depth)
        if kind in _OPERATIONS:
            found = {self.category_of(operand, depth) for operand in _operands(expression)}
            for category in _DOMINANT:
                if category in found:
                    return category
            return "other"
        if self.is_matmul_tiling_field(expression):
            return "integer"
        return self.category(self.resolve(expression), depth)

    def is_matmul_tiling_field(self, expression: Node) -> bool:
        is_field = expression.kind == "field_expression" and expression.name in MATMUL_TILING_FIELDS
        return is_field and self.resolve(expression) is None

    def _category_of_result(self, call: Call, depth: int) -> Category:
        if call.name == "GetValue":
            return self._category_of_elements(call.receiver)
        callees = self.callees(call.name, call.node)
        returned = {function.node["type"].text for function in callees if "type" in function.node.fields}
        if len(returned) == 1:
            (name,) = returned
            if name in _BY_TYPE or "Params" in name:
                return _BY_TYPE.get(name, "other")
        if call.receiver and not returned and call.receiver.kind != "this":
            return "integer" if _COUNTING_METHOD.fullmatch(call.name) else "other"
        given = {self.category_of(argument, depth) for argument in call.arguments}
        if call.name in ("sqrt", "float", "half") or (call.name in ("min", "max", "abs") and "real" in given):
            return "real"
        is_object = call.name.endswith(("Params", "Instance", "Stream"))
        return "integer" if given <= {"integer"} and not is_object else "other"

    def _category_of_elements(self, tensor: Node | None) -> Category:
        variable = self.base_of(tensor) if tensor else None
        if variable is None:
            return "other"
        words = [node.text for node in self.type_of(variable).walk() if not node.children]
        return _BY_TYPE.get(words[-1], "other")


def _operands(expression: Node) -> Iterator[Node]:
    """Yields the values that a chain of operators combines. Generated code has chains too long to recurse over."""
    pending = [expression]
    while pending:
        node = pending.pop()
        if node.kind in _OPERATIONS:
            pending += node.children[1:] if node.kind == "conditional_expression" else node.children
        else:
            yield node
