"""The numbers that are written into a program: its literals, and the constants that are computed from them."""

import contextlib
import operator
import re
from collections.abc import Callable

from .dialect import code_alone
from .program import Program
from .syntax import Node

_LITERAL = re.compile(r"(?<![\w.])(?:0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)")
_NUMBER_MACRO = re.compile(rf"#\s*define\s+(\w+)[ \t(]+({_LITERAL.pattern})")
_WIDEST = 64  # bits of an integer
_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left // right if type(left) is type(right) is int else left / right,
    "<<": lambda value, bits: value * 2 ** min(bits, _WIDEST),
}
_DEEPEST = 16  # steps from an expression to its literals; it ends the search where a name is defined by itself


def written_numbers(program: Program) -> list[float]:
    """Returns every literal of the sources, and the value of each expression of literals and names for them.

    A shift by a constant counts as the power of two that it multiplies or divides by. Integers are of type int.
    """
    code = b"\n".join(map(code_alone, program.sources.values())).decode("latin-1").replace("'", "")
    macros = {name: _literal(text) for name, text in _NUMBER_MACRO.findall(code)}
    numbers = list(map(_literal, _LITERAL.findall(code)))

    def value_of(node: Node, depth: int = 0) -> float | None:
        node = node.stripped()
        if depth > _DEEPEST:
            return None
        if node.kind == "number_literal":
            digits = _LITERAL.search(node.text.replace("'", ""))
            return _literal(digits[0]) if digits else None
        if node.kind == "binary_expression" and node.operator in _OPERATIONS:
            left = value_of(node["left"], depth + 1)
            if left is not None and (right := value_of(node["right"], depth + 1)) is not None:
                with contextlib.suppress(ArithmeticError):
                    return _OPERATIONS[node.operator](left, right)
            return None
        variable = program.resolve(node)
        if variable and len(variable.values) == 1:
            return value_of(variable.values[0], depth + 1)
        return macros.get(node.text)

    for file in (*program.kernel_files, *program.host_files):
        for node in file.root.find("binary_expression"):
            if (value := value_of(node)) is not None:
                numbers.append(value)
            if node.operator in ("<<", ">>") and (bits := value_of(node["right"])) is not None:
                numbers.append(2 ** min(bits, _WIDEST))
    return numbers


def _literal(text: str) -> float:
    if text[:2].lower() == "0x":
        return int(text, 16)
    return int(text) if text.isdigit() else float(text)
