"""The Python API. It prints nothing, and what the command line would not check comes back as `not-checked`."""

import numbers
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..core import dtypes
from ..core.errors import NotChecked
from ..core.messages import listed, say
from ..phases.analysis.files.saved import Saved
from .commands.compare import CompareRequest
from .commands.debug.command import DebugOptions, DebugRequest
from .commands.inspect import LARGEST_INDEX, InspectRequest
from .commands.request import CommandRequest
from .commands.review import ReviewRequest
from .commands.stress import LARGEST_SEED, Plan, StressRequest
from .commands.verify import VerifyRequest
from .report.errors import error_report
from .report.model import Report
from .report.public import Comparison, Diagnosis, Inspection, Review, StressResult, Verification, from_json
from .report.to_json import JsonObject, report_json
from .session import Session
from .stress.checks import CHECKS
from .target.options import LONGEST_SECONDS, Target

_PathLike = str | os.PathLike[str]
_FLOAT32_BYTES = 4


def debug(
    op: str | None = None,
    *,
    project: _PathLike | None = None,
    apply: bool = False,
    test: str | None = None,
    reference: str | None = None,
    soc: str | None = None,
    backend: Literal["cpu", "npu"] = "cpu",
    search_seconds: float | None = None,
) -> Diagnosis:
    """Runs the five phases, as `ascend-precision debug` does. Only `apply` changes a source."""

    def request() -> DebugRequest:
        target = _target(op, project, test, reference, soc, backend)
        _require_seconds(search_seconds=search_seconds)
        return DebugRequest(target, DebugOptions(apply=apply, search_seconds=search_seconds))

    return from_json(Diagnosis, _answer(request))


def verify(
    op: str | None = None,
    *,
    project: _PathLike | None = None,
    test: str | None = None,
    reference: str | None = None,
    soc: str | None = None,
    backend: Literal["cpu", "npu"] = "cpu",
) -> Verification:
    """Runs the tests under every schedule, as `ascend-precision verify` does."""
    return from_json(Verification, _answer(lambda: VerifyRequest(_target(op, project, test, reference, soc, backend))))


def stress(
    op: str | None = None,
    *,
    project: _PathLike | None = None,
    checks: Sequence[str] = (),
    budget: float = Plan.budget,
    seed: int = Plan.seed,
    test: str | None = None,
    reference: str | None = None,
    soc: str | None = None,
    backend: Literal["cpu", "npu"] = "cpu",
) -> StressResult:
    """Looks for failures that the tests never trigger, as `ascend-precision stress` does."""

    def request() -> StressRequest:
        _require_seconds(budget=budget)
        _require_indices(seed=seed, most=LARGEST_SEED)
        if unknown := [check for check in _names(checks=checks) if check not in CHECKS]:
            raise NotChecked(
                say("There is no check {name}. There are: {names}.", name=unknown[0], names=listed(CHECKS))
            )
        plan = Plan(_names(checks=checks), seed, budget)
        return StressRequest(_target(op, project, test, reference, soc, backend), plan)

    return from_json(StressResult, _answer(request))


def inspect(
    op: str | None = None,
    *,
    at: str,
    show: str | Sequence[str] = (),
    core: int | None = None,
    visit: int = 0,
    project: _PathLike | None = None,
    test: str | None = None,
    reference: str | None = None,
    soc: str | None = None,
) -> Inspection:
    """Reads the values at one line, as `ascend-precision inspect` does."""

    def request() -> InspectRequest:
        _require_strings(at=at)
        _require_indices(core=core, visit=visit, most=LARGEST_INDEX)
        target = _target(op, project, test, reference, soc, "cpu")
        return InspectRequest(target, at=str(at), show=_names(show=show), core=core, visit=visit or 0)

    return from_json(Inspection, _answer(request))


def review(op: str | None = None, *, project: _PathLike | None = None, soc: str | None = None) -> Review:
    """Ranks suspects from the source alone. They are never errors, so look at `findings` and not at `status`."""

    def request() -> ReviewRequest:
        _require_strings(op=op, soc=soc)
        return ReviewRequest(Target(op, _folder(project), soc=soc))

    return from_json(Review, _answer(request))


def compare(actual: Any, expected: Any, *, rtol: float | None = None, atol: float | None = None) -> Comparison:
    """Compares two tensors. Each is a torch tensor, a numpy array, or the path of a file with its type and shape."""

    def request() -> CompareRequest:
        _require_numbers(rtol=rtol, atol=atol)
        return CompareRequest(_side(actual), _side(expected), rtol=rtol, atol=atol)

    return from_json(Comparison, _answer(request))


def _answer(make_request: Callable[[], CommandRequest[Report]]) -> JsonObject:
    """Returns the JSON of a request. A bad argument is reported as the session reports any other error."""
    try:
        return report_json(Session(keep_warm=False).run(make_request()))
    except Exception as error:
        return report_json(error_report(error))


def _target(
    op: str | None, project: object, test: str | None, reference: str | None, soc: str | None, backend: str
) -> Target:
    if backend not in ("cpu", "npu"):
        raise NotChecked(say("backend must be 'cpu' or 'npu', not {given}.", given=repr(backend)))
    _require_strings(op=op, test=test, reference=reference, soc=soc)
    return Target(op, _folder(project), backend=backend, soc=soc, test=test, reference=reference)


def _names(**argument: object) -> tuple[str, ...]:
    """Returns the one argument, which is a string or several, as a tuple."""
    ((name, value),) = argument.items()
    items = tuple(value) if isinstance(value, list | tuple) else (value,)
    for item in items:
        if not isinstance(item, str):
            raise NotChecked(say("{name} must be a string, not {type}.", name=name, type=type(item).__name__))
    return tuple(map(str, items))


def _require_seconds(**arguments: float | None) -> None:
    _require_numbers(**arguments)
    for name, seconds in arguments.items():
        if seconds is not None and not 0 < seconds <= LONGEST_SECONDS:
            raise NotChecked(say("{name} must be above 0 and at most {most:g}.", name=name, most=LONGEST_SECONDS))


def _require_indices(most: int, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not (isinstance(value, numbers.Integral) and 0 <= int(value) <= most):
            raise NotChecked(say("{name} must be a whole number from 0 to {most}.", name=name, most=most))


def _require_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not isinstance(value, str | os.PathLike):
            raise NotChecked(say("{name} must be a string, not {type}.", name=name, type=type(value).__name__))


def _require_numbers(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not isinstance(value, numbers.Real):
            raise NotChecked(say("{name} must be a number, not {type}.", name=name, type=type(value).__name__))


def _folder(project: object) -> Path | None:
    if project is None:
        return None
    if not isinstance(project, str | os.PathLike):
        raise NotChecked(say("project must be a path, not {type}.", type=type(project).__name__))
    return Path(project)


def _side(value: Any) -> Path | Saved:
    """Returns one side of a comparison as a path, or as values with their type."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    # A tensor is known by its methods, since torch must not be imported here.
    if hasattr(value, "detach"):
        dtype = _comparable_type(str(value.dtype).removeprefix("torch."))
        tensor = value.detach().cpu().resolve_neg()
        if tensor.is_floating_point() and tensor.element_size() < _FLOAT32_BYTES:
            tensor = tensor.float()  # torch cannot hand bfloat16 or float8 to numpy
        values = tensor.numpy()
    elif isinstance(value, np.ndarray | np.generic):
        dtype, values = _comparable_type(value.dtype.name), value
        if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
            raise NotChecked(say("A masked array has elements without a value. Give them one with `filled`."))
    else:
        raise NotChecked(say("compare takes tensors, arrays and paths, not {type}.", type=type(value).__name__))
    return Saved(dtypes.comparable(np.asarray(values, order="C")), dtype)


def _comparable_type(name: str) -> str:
    if (dtype := dtypes.canonical(name)) is None:
        raise NotChecked(
            say(
                "Values of the type {type} cannot be compared. Convert them to one of {types}.",
                type=name,
                types=listed(dtypes.NAMES),
            )
        )
    return dtype
