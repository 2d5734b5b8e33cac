"""Marks the times that a test measures, so that an assertion about them can be left out of the verdict."""

import operator
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
_ARITHMETIC = ("add", "sub", "mul", "truediv")


class Measured(float):
    """Stays `Measured` through arithmetic, and notes the line of the test that compares it."""

    project = ""
    compared_at: tuple[str, int] | None = None


def project_line(frame: FrameType | None) -> tuple[str, int] | None:
    while frame is not None and not frame.f_code.co_filename.startswith(Measured.project):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def _arithmetic(function: Callable[[float, Any], Any]) -> Callable[[Measured, Any], Any]:
    return lambda self, other: (
        Measured(function(float(self), float(other))) if isinstance(other, int | float) else NotImplemented
    )


def _comparison(function: Callable[[float, Any], Any]) -> Callable[[Measured, Any], Any]:
    def compare(self: Measured, other: Any) -> Any:
        Measured.compared_at = project_line(sys._getframe())
        return function(float(self), float(other) if isinstance(other, Measured) else other)

    return compare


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
