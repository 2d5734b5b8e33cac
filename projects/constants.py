"""Works out the constants of a Python file without running it: literals, and paths that are put together from them."""

import ast
import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .python_files import last_name

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "str": str,
    "Path": Path,
    "join": os.path.join,
    "dirname": os.path.dirname,
    "abspath": os.path.abspath,
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {ast.Add: operator.add, ast.Div: operator.truediv}


class Constants:
    """The names that one file assigns at its top."""

    def __init__(self, path: Path, syntax: ast.Module) -> None:
        self._known: dict[str, Any] = {"__file__": str(path)}
        self._known |= self.assigned_in(syntax.body)

    def assigned_in(self, body: list[ast.stmt]) -> dict[str, Any]:
        """Returns the value of each plain assignment among these statements. Later ones may use earlier ones."""
        outer = self._known
        self._known = dict(outer)
        for statement in body:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    self._known[name] = self.value_of(value)
        inner, self._known = self._known, outer
        return inner

    def value_of(self, node: ast.expr) -> Any:
        """Returns the expression's value, with None for each part that only a run would tell."""
        try:
            return self._evaluate(node)
        except (TypeError, LookupError, AttributeError, ZeroDivisionError):
            return None

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._known[name]
            case ast.List(items) | ast.Tuple(items):
                return [self.value_of(item) for item in items]
            case ast.Dict(keys, values):
                return {
                    self.value_of(key): self.value_of(value) for key, value in zip(keys, values, strict=True) if key
                }
            case ast.JoinedStr(parts):
                return "".join(os.fspath(self._evaluate(part)) for part in parts)
            case ast.FormattedValue(value) | ast.Call(ast.Attribute(value, "resolve" | "absolute"), []):
                return self._evaluate(value)
            case ast.BinOp(left, sign, right):
                return _OPERATORS[type(sign)](self._evaluate(left), self._evaluate(right))
            case ast.Attribute(value, "parent" | "parents" as name):
                return getattr(self._evaluate(value), name)
            case ast.Subscript(value, index):
                return self._evaluate(value)[self._evaluate(index)]
            case ast.Call(function, arguments):
                return _FUNCTIONS[last_name(function)](*(os.fspath(self._evaluate(one)) for one in arguments))
        return None
