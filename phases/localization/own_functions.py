"""Judges a kernel's own scalar function, such as a series or a table for tanh, by what it returns.

The reference has none of the values inside one, so the first of them always departs if anything after it is wrong.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...core.derivation import KernelStep
from ...core.finding import Location
from ...instrument.cpp.symbols import Function
from .tracing import Trace

_CLOSE = 2.0**-8  # as near as tables and short series come


def _sigmoid(x: float) -> float:
    return (1 + math.tanh(x / 2)) / 2


def _softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


_KNOWN: dict[str, Callable[[float], float]] = {
    "exp": math.exp,
    "log": math.log,
    "sqrt": math.sqrt,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "tanh": math.tanh,
    "erf": math.erf,
    "sin": math.sin,
    "cos": math.cos,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "silu": lambda x: x * _sigmoid(x),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "mish": lambda x: x * math.tanh(_softplus(x)),
    "hardswish": lambda x: x * min(max(x + 3, 0), 6) / 6,
}


@dataclass(frozen=True)
class SoundFunction:
    """A function of the kernel that computes a known one, for the values that it was given."""

    name: str
    computes: str
    argument: int  # the step that it is given
    steps: frozenset[int]
    call: Location


def sound_function_around(trace: Trace, number: int) -> SoundFunction | None:
    """Returns the function that holds this step, if it has one call and is not at fault itself."""
    steps, program = trace.derivation.kernel, trace.program
    function = _function_of(trace, steps[number])
    if function is None:
        return None
    inside = {at for at, step in enumerate(steps) if step.has_data and _function_of(trace, step) is function}
    given = {one for at in inside for one in steps[at].operands if steps[one].has_data} - inside
    returned = {one for at, step in enumerate(steps) if at not in inside for one in step.operands} & inside
    if len(steps) - 1 in inside:
        returned.add(len(steps) - 1)
    idle = trace.idle_lines()
    calls = [call.node.location for call in program.callers(function) if call.node.location not in idle]
    if len(given) != 1 or len(returned) != 1 or len(calls) != 1:
        return None
    (argument,), (result,) = given, returned
    arguments, results = steps[argument].examples, steps[result].examples
    if len(arguments) != len(results) or len(set(arguments)) < 2:
        return None
    name = next((name for name, known in _KNOWN.items() if _agrees(known, arguments, results)), None)
    return SoundFunction(function.name, name, argument, frozenset(inside), calls[0]) if name else None


def _function_of(trace: Trace, step: KernelStep) -> Function | None:
    statement = trace.statement_of(step)
    return trace.program.function_of(statement) if statement else None


def _agrees(known: Callable[[float], float], arguments: tuple[float, ...], results: tuple[float, ...]) -> bool:
    try:
        wanted = [known(argument) for argument in arguments]
    except (ValueError, ArithmeticError):
        return False
    floor = _CLOSE * max(map(abs, wanted)) / 4
    return all(
        math.isclose(one, other, rel_tol=_CLOSE, abs_tol=floor) for one, other in zip(wanted, results, strict=True)
    )
