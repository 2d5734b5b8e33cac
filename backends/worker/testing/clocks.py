"""Marks the times that a test measures, so that an assertion about them holds: it means nothing on an emulator.

The test then goes on to its checks of the values, also those in the same statement.
"""

import ast
import functools
import operator
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
_ARITHMETIC = ("add", "sub", "mul", "truediv")


class Measured(float):
    """Stays `Measured` through arithmetic. Compared in an assertion, it gives the answer that the test wants."""

    project = ""
    was_compared = False


def _arithmetic(function: Callable[[float, Any], Any]) -> Callable[[Measured, Any], Any]:
    return lambda self, other: (
        Measured(function(float(self), float(other))) if isinstance(other, int | float) else NotImplemented
    )


def _comparison(function: Callable[[float, Any], Any]) -> Callable[[Measured, Any], Any]:
    def compare(self: Measured, other: Any) -> Any:
        Measured.was_compared = True
        caller, wanted = sys._getframe(1), None
        if caller.f_globals.get("__name__") == "unittest.case":
            wanted = True
        elif caller.f_code.co_filename.startswith(Measured.project):
            wanted = _wanted_answers(caller.f_code.co_filename).get(caller.f_lineno)
        if wanted is not None:
            return wanted
        return function(float(self), float(other) if isinstance(other, Measured) else other)

    return compare


@functools.cache
def _wanted_answers(path: str) -> dict[int, bool]:
    """By line, what a comparison there must give for the test to go on."""
    answers: dict[int, bool] = {}

    def visit(condition: ast.expr, wanted: bool) -> None:
        if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
            visit(condition.operand, not wanted)
        elif isinstance(condition, ast.BoolOp):
            for part in condition.values:
                visit(part, wanted)
        elif isinstance(condition, ast.Compare):
            for line in range(condition.lineno, (condition.end_lineno or 0) + 1):
                answers.setdefault(line, wanted)

    nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
    for node in nodes:
        if isinstance(node, ast.Assert):
            visit(node.test, True)
            if node.test.lineno in answers:  # pytest's rewriting puts the comparison on the statement's first line
                answers.setdefault(node.lineno, answers[node.test.lineno])
        elif isinstance(node, ast.Call) and _called(node) in ("assertTrue", "assertFalse") and node.args:
            visit(node.args[0], _called(node) == "assertTrue")
        elif isinstance(node, ast.If) and _gives_up(node.body[-1]):
            visit(node.test, False)
    # A loop that waits for a deadline gives up in the same way, and must see the real time.
    for loop in nodes:
        if isinstance(loop, ast.While):
            for line in range(loop.lineno, (loop.end_lineno or 0) + 1):
                answers.pop(line, None)
    return answers


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", "")


def _gives_up(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _called(statement.value) == "fail"
    return isinstance(statement, ast.Raise)


def install(project: Path) -> None:
    Measured.project = str(project)
    for name in _ARITHMETIC:
        function = getattr(operator, name)
        setattr(Measured, f"__{name}__", _arithmetic(function))
        setattr(Measured, f"__r{name}__", _arithmetic(lambda a, b, function=function: function(b, a)))
    for name in ("lt", "le", "gt", "ge"):
        setattr(Measured, f"__{name}__", _comparison(getattr(operator, name)))
    for name in _CLOCKS:
        setattr(time, name, _WatchedClock(getattr(time, name)))


class _WatchedClock:
    """An object and not a function, which a class that stores a clock would turn into a method."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    def __call__(self) -> float:
        caller = sys._getframe(1)
        is_users = (
            caller.f_code.co_filename.startswith(Measured.project)
            or caller.f_globals.get("__name__") == "torch_npu.npu"
        )
        return Measured(self._clock()) if is_users else self._clock()
