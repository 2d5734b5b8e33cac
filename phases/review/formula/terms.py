"""Showing and evaluating a formula. Reductions run along the last axis."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ....instrument.dryrun.values import Tensor, Term

LEAVES = ("input", "parameter")
REDUCTIONS = ("sum", "amax", "amin", "mean")
# Of a formula as it is shown. Steps that use a value twice double its length.
_LONGEST_TEXT = 300
# How tightly each binds.
_INFIX = {"<": 0, ">": 0, "<=": 0, ">=": 0, "==": 0, "!=": 0, "+": 1, "-": 1, "*": 2, "/": 2, "**": 3}
_NEGATION, _ATOM = 3, 4
_erf = np.vectorize(math.erf, otypes=[float])


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _along_last_axis(reduce: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: reduce(np.atleast_1d(x), axis=-1, keepdims=True)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "neg": np.negative,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "max": np.maximum,
    "min": np.minimum,
    "where": np.where,
    "constant": np.positive,
    "erf": _erf,
    **{name: getattr(np, name) for name in ("exp", "log", "log2", "log10", "log1p", "expm1", "sqrt", "abs", "square")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil", "trunc")},
    **{name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **{name: _along_last_axis(getattr(np, name)) for name in REDUCTIONS},
    "sign": np.sign,
    "round": np.rint,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, slope: np.where(x < 0, x * slope, x),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: np.logaddexp(0, x),
    "gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
}
_OPERAND_COUNTS = {"where": 3} | dict.fromkeys((*_INFIX, "max", "min", "leaky_relu"), 2)


def can_apply(operation: str, operand_count: int) -> bool:
    return operation in FUNCTIONS and operand_count == _OPERAND_COUNTS.get(operation, 1)


def can_evaluate(term: Term) -> bool:
    """Tells whether every step of a formula is known, and has the operands that it takes."""
    return all(part.op in LEAVES or can_apply(part.op, len(part.operands)) for part in walk(term))


def name_of(leaf: Term) -> str:
    """Returns the name of an input or a parameter."""
    (named,) = leaf.operands
    return named.name if isinstance(named, Tensor) else named


def walk(term: Term) -> Iterator[Term]:
    """Yields each term once, operands first."""
    seen: set[Term] = set()
    pending = [(term, False)]
    while pending:
        current, is_ready = pending.pop()
        if is_ready:
            yield current
        elif current not in seen:
            seen.add(current)
            pending.append((current, True))
            pending += [(part, False) for part in reversed(current.operands) if isinstance(part, Term)]


def evaluate(
    term: Term, leaves: Mapping[str, Any], replaced: Mapping[Term, Term] | None = None
) -> dict[Term, np.ndarray]:
    """Returns the value of every term within. A replacement may use only what comes before the term it replaces."""
    values: dict[Term, Any] = {}

    def value(part: Any) -> Any:
        if not isinstance(part, Term):
            return np.float32(part)
        return leaves[name_of(part)] if part.op in LEAVES else values[part]

    with np.errstate(all="ignore"):
        for part in walk(term):
            acting = (replaced or {}).get(part, part)
            values[part] = value(part) if part.op in LEAVES else FUNCTIONS[acting.op](*map(value, acting.operands))
            if np.asarray(values[part]).dtype == bool:  # numpy will not negate or subtract those
                values[part] = np.asarray(values[part], np.float32)
    return values


def show(term: Term) -> str:
    """Writes a formula as Python would, with no more parentheses than it needs."""
    texts: dict[Term, tuple[str, int]] = {}  # with how tightly each binds

    def operand(part: Any, binding: int = 0) -> str:
        text, own = texts[part] if isinstance(part, Term) else (f"{part:.6g}", _ATOM)
        return f"({text})" if own < binding else text

    for part in walk(term):
        op, operands = part.op, part.operands
        if op in LEAVES:
            text, binding = name_of(part), _ATOM
        elif op == "neg" or (op == "*" and operands[1] == -1):
            text, binding = f"-{operand(operands[0], _NEGATION)}", _NEGATION
        elif op in _INFIX:
            binding = _INFIX[op]
            text = f"{operand(operands[0], binding)} {op} {operand(operands[1], binding + 1)}"
        elif op == "constant":
            text, binding = operand(operands[0]), _ATOM
        else:
            text, binding = f"{op}({', '.join(map(operand, operands))})", _ATOM
        texts[part] = (text, binding) if len(text) < _LONGEST_TEXT else (text[:_LONGEST_TEXT] + "...", 0)
    return texts[term][0]
