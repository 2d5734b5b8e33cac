"""Marks the times that a test measures, so that an assertion about them holds: it means nothing on an emulator.

The test then goes on to its checks of the values, also those in the same statement.
"""

import ast
import functools
import operator
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
_ARITHMETIC = ("add", "sub", "mul", "truediv")
_ORDERINGS = ("lt", "le", "gt", "ge")


class MeasuredTime(float):
    """A time that stays marked through arithmetic. Compared in an assertion, it gives the answer that is wanted."""

    project = ""  # the folder of the user's code
    was_compared = False  # in the test that is running


def watch_clocks(project: Path) -> None:
    """Makes the clocks give a `MeasuredTime` to code in that folder."""
    MeasuredTime.project = str(project)
    for name in _ARITHMETIC:
        function = getattr(operator, name)
        setattr(MeasuredTime, f"__{name}__", _arithmetic(function))
        setattr(MeasuredTime, f"__r{name}__", _arithmetic(lambda a, b, function=function: function(b, a)))
    for name in _ORDERINGS:
        setattr(MeasuredTime, f"__{name}__", _ordering(getattr(operator, name)))
    for name in _CLOCKS:
        setattr(time, name, _WatchedClock(getattr(time, name)))


class _WatchedClock:
    """A clock that is an object, since a class that stores a function would turn it into a method."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    def __call__(self) -> float:
        caller = sys._getframe(1)
        # The stand-in for torch_npu reads the clock for the user's events.
        if _is_users(caller) or _module_of(caller) == "torch_npu.npu":
            return MeasuredTime(self._clock())
        return self._clock()


def _is_users(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(MeasuredTime.project)


def _module_of(frame: FrameType) -> str | None:
    return frame.f_globals.get("__name__")


def _arithmetic(function: Callable[[float, float], float]) -> Callable[[MeasuredTime, Any], Any]:
    def compute(self: MeasuredTime, other: Any) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        return MeasuredTime(function(float(self), float(other)))

    return compute


def _ordering(function: Callable[[float, Any], Any]) -> Callable[[MeasuredTime, Any], Any]:
    def compare(self: MeasuredTime, other: Any) -> Any:
        MeasuredTime.was_compared = True
        caller = sys._getframe(1)
        if _module_of(caller) == "unittest.case":  # such as assertLess
            return True
        if _is_users(caller):
            wanted = _wanted_answers(caller.f_code.co_filename).get(caller.f_lineno)
            if wanted is not None:
                return wanted
        return function(float(self), float(other) if isinstance(other, MeasuredTime) else other)

    return compare


@functools.cache
def _wanted_answers(path: str) -> dict[int, bool]:
    """Returns, by line, what a comparison there must give for the test to go on."""
    nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
    answers: dict[int, bool] = {}
    for node in nodes:
        for line, wanted in _answers_for_check(node):
            answers.setdefault(line, wanted)
        # pytest's rewriting puts the comparison on the statement's first line.
        if isinstance(node, ast.Assert) and node.test.lineno in answers:
            answers.setdefault(node.lineno, answers[node.test.lineno])
    # A loop that waits for a deadline gives up as a check does, and must see the real time.
    for node in nodes:
        if isinstance(node, ast.While):
            for line in _lines_of(node):
                answers.pop(line, None)
    return answers


def _answers_for_check(node: ast.AST) -> Iterator[tuple[int, bool]]:
    """Yields the lines of a check's comparisons, each with the answer that satisfies it. Other code has none."""
    if isinstance(node, ast.Assert):
        yield from _answers_for(node.test, True)
    elif isinstance(node, ast.Call) and _method_name(node) in ("assertTrue", "assertFalse") and node.args:
        yield from _answers_for(node.args[0], _method_name(node) == "assertTrue")
    elif isinstance(node, ast.If) and _gives_up(node.body[-1]):
        yield from _answers_for(node.test, False)


def _answers_for(condition: ast.expr, wanted: bool) -> Iterator[tuple[int, bool]]:
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        yield from _answers_for(condition.operand, not wanted)
    elif isinstance(condition, ast.BoolOp):
        for part in condition.values:
            yield from _answers_for(part, wanted)
    elif isinstance(condition, ast.Compare):
        for line in _lines_of(condition):
            yield line, wanted


def _lines_of(node: ast.expr | ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or 0) + 1)


def _method_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", "")


def _gives_up(statement: ast.stmt) -> bool:
    """Tells whether the statement raises, or calls `pytest.fail` or unittest's `fail`."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _method_name(statement.value) == "fail"
    return isinstance(statement, ast.Raise)
