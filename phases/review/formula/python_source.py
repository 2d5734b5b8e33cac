"""Reads torch, numpy or plain mathematics, written as Python, as a formula. Nothing is executed."""

import ast
import math
from collections.abc import Mapping
from typing import Any

from ....instrument.dryrun.values import Term
from .terms import FUNCTIONS, REDUCTIONS

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_OPERATORS |= {ast.Lt: "<", ast.Gt: ">", ast.LtE: "<=", ast.GtE: ">="}
_MODULES = ("torch", "np", "numpy", "F", "math", "torch.nn.functional", "nn.functional", "torch.special")
_SAME_VALUES = (
    *("to", "npu", "cpu", "float", "double", "half", "bfloat16", "astype", "numpy", "from_numpy", "contiguous"),
    *("detach", "clone", "type", "type_as", "cast", "asarray", "as_tensor", "float16", "float32", "float64"),
)
_SYNONYMS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "power": "**", "ln": "log", "swish": "silu"}
_SYNONYMS |= {"maximum": "max", "minimum": "min", "clamp_min": "max", "clamp_max": "min", "negative": "neg"}
_ARITY = {"where": 3, "leaky_relu": 2} | dict.fromkeys(("+", "-", "*", "/", "**", "max", "min"), 2)
_EXPONENTIAL = ("softmax", "log_softmax", "logsumexp")
_DEEPEST = 40


class Unreadable(Exception):
    pass


def source_of(node: ast.expr) -> ast.expr:
    """Past the calls that only move or convert a tensor."""
    while isinstance(node, ast.Call) and (parts := _parts(node)) and parts[0] in _SAME_VALUES and parts[1]:
        node = parts[1][0]
    return node


def _parts(call: ast.Call) -> tuple[str, list[ast.expr]] | None:
    """The function's name and its operands, a method's object being the first."""
    if isinstance(call.func, ast.Name):
        return call.func.id.lower(), call.args
    if not isinstance(call.func, ast.Attribute):
        return None
    return call.func.attr, call.args if ast.unparse(call.func.value) in _MODULES else [call.func.value, *call.args]


def assignments(body: list[ast.stmt]) -> dict[str, ast.expr | None]:
    """What each name stands for; None if it is assigned more than once, or changed in place."""
    found: dict[str, ast.expr | None] = {}
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.For):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in (part.id for part in ast.walk(target) if isinstance(part, ast.Name)):
                    is_plain = isinstance(node, ast.Assign) and isinstance(target, ast.Name) and name not in found
                    found[name] = node.value if is_plain and isinstance(node, ast.Assign) else None
    return found


class Reader:
    def __init__(
        self, bound: Mapping[str, Any], names: Mapping[str, ast.expr | None], functions: Mapping[str, ast.FunctionDef]
    ) -> None:
        self._bound, self._names, self._functions = bound, names, functions

    def read(self, node: ast.expr, depth: int = 0) -> Any:
        node, depth = source_of(node), depth + 1
        if depth > _DEEPEST:
            raise Unreadable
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
        raise Unreadable

    def _inlined(self, function: ast.FunctionDef, call: ast.Call, depth: int) -> Any:
        *steps, last = [statement for statement in function.body if not isinstance(statement, ast.Expr)] or [None]
        if not isinstance(last, ast.Return) or not last.value or not all(isinstance(s, ast.Assign) for s in steps):
            raise Unreadable
        parameters = [parameter.arg for parameter in function.args.args]
        given = dict(zip(reversed(parameters), reversed(function.args.defaults), strict=False))
        given |= dict(zip(parameters, call.args, strict=False)) | {k.arg or "": k.value for k in call.keywords}
        bound = {name: self.read(value, depth) for name, value in given.items()}
        inner = Reader(bound, self._names, self._functions)
        for step in (step for step in steps if isinstance(step, ast.Assign)):
            if not isinstance(step.targets[0], ast.Name):
                raise Unreadable
            bound[step.targets[0].id] = inner.read(step.value, depth)
        return inner.read(last.value, depth)


def _applied(name: str, operands: list[Any], options: dict[str, Any]) -> Any:
    if not operands:
        raise Unreadable
    x, *rest = operands
    if name in ("clamp", "clip") and options.keys() <= {"min", "max"}:
        for function, bound in zip(("max", "min"), [*rest, None, None], strict=False):
            bound = options.get("min" if function == "max" else "max", bound)
            x = x if bound is None else Term(function, (x, bound))
        return x
    if name in (*REDUCTIONS, *_EXPONENTIAL, "normalize", "norm") or (name in ("max", "min") and not rest):
        return _along_rows(name, x, rest, options)
    operands += [options.pop("negative_slope", 0.01)] * (name == "leaky_relu" and not rest)
    if options or name not in FUNCTIONS or len(operands) != _ARITY.get(name, 1):
        raise Unreadable
    return Term(name, tuple(operands))


def _along_rows(name: str, x: Any, rest: list[Any], options: dict[str, Any]) -> Term:
    axis = options.pop("dim", options.pop("axis", rest.pop(0) if rest and "norm" not in name else None))
    floor, power = options.pop("eps", 1e-12), options.pop("p", 2)
    if axis not in (-1, None) or power != 2 or rest[1:] or options.keys() - {"keepdim", "keepdims"}:
        raise Unreadable
    if "norm" in name:
        if rest or (name == "normalize" and axis is None):
            raise Unreadable
        length = Term("sqrt", (Term("sum", (Term("square", (x,)),)),))
        return length if name == "norm" else Term("/", (x, Term("max", (length, floor))))
    if name in _EXPONENTIAL:
        shifted = Term("-", (x, largest := Term("amax", (x,))))
        total = Term("sum", (grown := Term("exp", (shifted,)),))
        if name == "softmax":
            return Term("/", (grown, total))
        logarithm = Term("log", (total,))
        return Term("-", (shifted, logarithm)) if name == "log_softmax" else Term("+", (largest, logarithm))
    return Term({"max": "amax", "min": "amin"}.get(name, name), (x,))
