"""C++'s operators on the values of a dry run: numbers, formulas, addresses and unknowns."""

import operator
from collections.abc import Callable
from typing import Any

from ...core.messages import Template
from ..cpp.syntax import Node
from .values import OPAQUE, SIZES, UNKNOWN, Local, Name, Pointer, Stuck, Term, is_integer, is_number

_WIDEST_SHIFT = 63


def _quotient(a: Any, b: Any) -> Any:
    """Divides as C++ does: integers towards zero."""
    if b == 0:
        return UNKNOWN
    if not (is_integer(a) and is_integer(b)):
        return a / b
    magnitude = abs(a) // abs(b)
    return magnitude if (a < 0) == (b < 0) else -magnitude


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "%": lambda a, b: a - _quotient(a, b) * b if b else UNKNOWN,
    "<<": lambda a, b: a << b if 0 <= b <= _WIDEST_SHIFT else UNKNOWN,
    ">>": lambda a, b: a >> b if 0 <= b <= _WIDEST_SHIFT else UNKNOWN,
}
RELATIONS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_FOR_REALS_TOO = ("+", "-", "*", "/")


def combine(symbol: str, a: Any, b: Any, node: Node) -> Any:
    """Applies a binary operator."""
    if is_number(a) and is_number(b):
        if symbol in RELATIONS:
            return int(RELATIONS[symbol](a, b))
        if symbol in _FOR_REALS_TOO or (symbol in OPERATORS and is_integer(a) and is_integer(b)):
            return OPERATORS[symbol](a, b)
        return UNKNOWN
    if isinstance(a, Term) or isinstance(b, Term):
        return Term(symbol, (as_operand(a), as_operand(b)), node)
    if isinstance(a, Pointer) and symbol in ("+", "-") and not isinstance(b, Pointer):
        return advanced(a, b if symbol == "+" else combine("*", b, -1, node))
    if isinstance(a, Local) and isinstance(b, Local):
        raise Stuck(node, Template("{place} applies an operator to whole tensors"))
    if symbol in ("==", "!=") and _are_comparable(a, b):
        return int(RELATIONS[symbol](a, b))
    return UNKNOWN


def _are_comparable(a: Any, b: Any) -> bool:
    """Tells whether both are enumerators, or both known shapes."""
    if isinstance(a, list) and isinstance(b, list):
        return all(map(is_integer, (*a, *b)))
    return isinstance(a, Name) and isinstance(b, Name)


def as_operand(value: Any) -> Any:
    """Returns a value as a formula can hold it."""
    return value if isinstance(value, Term | int | float) else OPAQUE


def advanced(place: Any, elements: Any) -> Any:
    """Returns a tensor or a pointer that starts so many elements later."""
    if is_integer(elements) and is_integer(place.offset) and place.element in SIZES:
        return place._replace(offset=place.offset + elements * SIZES[place.element])
    return place._replace(offset=UNKNOWN)


def value_of_literal(text: str) -> Any:
    """Returns the number that a C++ literal spells."""
    digits = text.lower().replace("'", "")
    try:
        if digits.lstrip("-").startswith(("0x", "0b")):
            return int(digits.rstrip("ul"), 0)
        if "." in digits or "e" in digits:
            return float(digits.rstrip("fl"))
        return int(digits.rstrip("ul"))
    except ValueError:
        return UNKNOWN
