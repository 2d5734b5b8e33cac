"""Showing and evaluating a formula. Reductions run along the last axis."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....instrument.dryrun.values import Term

LEAVES = ("input", "parameter")
REDUCTIONS = ("sum", "amax", "amin", "mean")
_LONGEST = 300
_INFIX = {"<": 0, ">": 0, "<=": 0, ">=": 0, "==": 0, "!=": 0, "+": 1, "-": 1, "*": 2, "/": 2, "**": 3}
_erf = np.vectorize(math.erf, otypes=[float])


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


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
    **{name: partial(getattr(np, name), axis=-1, keepdims=True) for name in REDUCTIONS},
    "sign": np.sign,
    "round": np.rint,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, slope=0.01: np.where(x < 0, x * slope, x),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softplus": lambda x: np.logaddexp(0, x),
    "gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
}


def name_of(leaf: Term) -> str:
    return getattr(leaf.operands[0], "name", leaf.operands[0])


def walk(term: Term) -> Iterator[Term]:
    """Each term once, operands first."""
    seen: set[Term] = set()
    pending = [(term, False)]
    while pending:
        current, is_ready = pending.pop()
        if is_ready:
            yield current
        elif current not in seen:
            seen.add(current)
            pending += [
                (current, True),
                *((part, False) for part in reversed(current.operands) if isinstance(part, Term)),
            ]


def evaluate(
    term: Term, leaves: Mapping[str, Any], replaced: Mapping[Term, Term] | None = None
) -> dict[Term, np.ndarray]:
    """The value of every term within. A replacement may use only what comes before the term that it replaces."""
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
    texts: dict[Term, tuple[str, int]] = {}  # with how tightly each binds

    def operand(part: Any, binding: int = 0) -> str:
        text, own = texts[part] if isinstance(part, Term) else (f"{part:.6g}", 4)
        return f"({text})" if own < binding else text

    for part in walk(term):
        op, operands = part.op, part.operands
        if op in LEAVES:
            made = name_of(part), 4
        elif op == "neg" or (op == "*" and operands[1] == -1):
            made = f"-{operand(operands[0], 3)}", 3
        elif op in _INFIX:
            made = f"{operand(operands[0], _INFIX[op])} {op} {operand(operands[1], _INFIX[op] + 1)}", _INFIX[op]
        else:
            made = operand(operands[0]) if op == "constant" else f"{op}({', '.join(map(operand, operands))})", 4
        texts[part] = made if len(made[0]) < _LONGEST else (made[0][:_LONGEST] + "...", 0)
    return texts[term][0]
