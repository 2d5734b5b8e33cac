"""Reads torch, numpy or plain mathematics, written as Python, as a formula. Nothing is executed."""

import ast
import math
from collections.abc import Mapping
from typing import Any

from ....instrument.dryrun.values import Term
from .terms import REDUCTIONS, can_apply

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_OPERATORS |= {ast.Lt: "<", ast.Gt: ">", ast.LtE: "<=", ast.GtE: ">="}
_MODULES = ("torch", "np", "numpy", "F", "math", "torch.nn.functional", "nn.functional", "torch.special")
_SAME_VALUES = (
    *("to", "npu", "cpu", "float", "double", "half", "bfloat16", "astype", "numpy", "from_numpy", "contiguous"),
    *("detach", "clone", "type", "type_as", "cast", "asarray", "as_tensor", "float16", "float32", "float64"),
)
_SYNONYMS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "power": "**", "ln": "log", "swish": "silu"}
_SYNONYMS |= {"maximum": "max", "minimum": "min", "clamp_min": "max", "clamp_max": "min", "negative": "neg"}
_EXPONENTIAL = ("softmax", "log_softmax", "logsumexp")
# It ends the reading of names and functions that are defined by themselves.
_DEEPEST = 40
# torch's defaults.
_LEAKY_SLOPE, _NORMALIZE_EPSILON = 0.01, 1e-12


class NotAFormula(Exception):
    """The expression has something that is not read as mathematics."""


def source_of(node: ast.expr) -> ast.expr:
    """Returns an expression without the calls that only move or convert a tensor."""
    while isinstance(node, ast.Call) and (parts := _parts(node)) and parts[0] in _SAME_VALUES and parts[1]:
        node = parts[1][0]
    return node


def _parts(call: ast.Call) -> tuple[str, list[ast.expr]] | None:
    """Returns the function's name and its operands, a method's object being the first."""
    if isinstance(call.func, ast.Name):
        return call.func.id.lower(), call.args
    if not isinstance(call.func, ast.Attribute):
        return None
    return call.func.attr, call.args if ast.unparse(call.func.value) in _MODULES else [call.func.value, *call.args]


def assignments(body: list[ast.stmt]) -> dict[str, ast.expr | None]:
    """Returns what each name stands for, or None if it is assigned more than once, or changed in place."""
    found: dict[str, ast.expr | None] = {}
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.AugAssign | ast.For):
            found |= dict.fromkeys(names_in(node.target))
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                if isinstance(target, ast.Name) and target.id not in found:
                    found[target.id] = node.value
                else:
                    found |= dict.fromkeys(names_in(target))
    return found


def names_in(expression: ast.expr) -> list[str]:
    return [part.id for part in ast.walk(expression) if isinstance(part, ast.Name)]


class FormulaReader:
    """Reads expressions in one scope.

    `bound` has the names whose formulas are known, `names` those that stand for other expressions, and `functions`
    those whose calls are read through.
    """

    def __init__(
        self, bound: Mapping[str, Any], names: Mapping[str, ast.expr | None], functions: Mapping[str, ast.FunctionDef]
    ) -> None:
        self._bound, self._names, self._functions = bound, names, functions

    def read(self, node: ast.expr, depth: int = 0) -> Any:
        """Returns a term or a number."""
        node, depth = source_of(node), depth + 1
        if depth > _DEEPEST:
            raise NotAFormula
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Name(id=name) if name in self._bound:
                return self._bound[name]
            case ast.Name(id=name) if value := self._names.get(name):
                return self.read(value, depth)
            case ast.Name(id="pi" | "e" as name) | ast.Attribute(attr="pi" | "e" as name):
                return getattr(math, name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Term("neg", (value,)) if isinstance(value := self.read(operand, depth), Term) else -value
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                return Term(_OPERATORS[type(op)], (self.read(a, depth), self.read(b, depth)))
            case ast.Call(func=ast.Name(id=name)) if name in self._functions:
                return self._inlined(self._functions[name], node, depth)
            case ast.Call() if parts := _parts(node):
                options = {keyword.arg or "": self.read(keyword.value, depth) for keyword in node.keywords}
                return _applied(_SYNONYMS.get(parts[0], parts[0]), [self.read(x, depth) for x in parts[1]], options)
        raise NotAFormula

    def _inlined(self, function: ast.FunctionDef, call: ast.Call, depth: int) -> Any:
        *steps, last = [statement for statement in function.body if not isinstance(statement, ast.Expr)] or [None]
        if not isinstance(last, ast.Return) or not last.value or not all(isinstance(s, ast.Assign) for s in steps):
            raise NotAFormula
        parameters = [parameter.arg for parameter in function.args.args]
        given = dict(zip(reversed(parameters), reversed(function.args.defaults), strict=False))
        given |= dict(zip(parameters, call.args, strict=False)) | {k.arg or "": k.value for k in call.keywords}
        bound = {name: self.read(value, depth) for name, value in given.items()}
        inner = FormulaReader(bound, self._names, self._functions)
        for step in (step for step in steps if isinstance(step, ast.Assign)):
            if not isinstance(step.targets[0], ast.Name):
                raise NotAFormula
            bound[step.targets[0].id] = inner.read(step.value, depth)
        return inner.read(last.value, depth)


def _applied(name: str, operands: list[Any], options: dict[str, Any]) -> Any:
    if not operands:
        raise NotAFormula
    x, *rest = operands
    if name in ("clamp", "clip") and options.keys() <= {"min", "max"}:
        bounds = dict(zip(("min", "max"), rest, strict=False)) | options
        if "min" in bounds:
            x = Term("max", (x, bounds["min"]))
        if "max" in bounds:
            x = Term("min", (x, bounds["max"]))
        return x
    if name in (*REDUCTIONS, *_EXPONENTIAL, "normalize", "norm") or (name in ("max", "min") and not rest):
        return _along_rows(name, x, rest, options)
    if name == "leaky_relu":
        slope = options.pop("negative_slope", _LEAKY_SLOPE)
        operands = operands if rest else [x, slope]
    if options or not can_apply(name, len(operands)):
        raise NotAFormula
    return Term(name, tuple(operands))


def _along_rows(name: str, x: Any, rest: list[Any], options: dict[str, Any]) -> Term:
    """Reads a reduction, a norm or a softmax, which must run along the last axis."""
    is_norm = name in ("norm", "normalize")
    axis = rest.pop(0) if rest and not is_norm else None
    axis = options.pop("dim", options.pop("axis", axis))
    floor, power = options.pop("eps", _NORMALIZE_EPSILON), options.pop("p", 2)
    if axis not in (-1, None) or power != 2 or rest[1:] or options.keys() - {"keepdim", "keepdims"}:
        raise NotAFormula
    if is_norm:
        if rest or (name == "normalize" and axis is None):
            raise NotAFormula
        length = Term("sqrt", (Term("sum", (Term("square", (x,)),)),))
        return length if name == "norm" else Term("/", (x, Term("max", (length, floor))))
    if name in _EXPONENTIAL:
        largest = Term("amax", (x,))
        shifted = Term("-", (x, largest))
        grown = Term("exp", (shifted,))
        total = Term("sum", (grown,))
        if name == "softmax":
            return Term("/", (grown, total))
        logarithm = Term("log", (total,))
        return Term("-", (shifted, logarithm)) if name == "log_softmax" else Term("+", (largest, logarithm))
    return Term({"max": "amax", "min": "amin"}.get(name, name), (x,))
