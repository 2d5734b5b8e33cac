"""The Python API. It prints nothing, and what the command line would not check comes back as `not-checked`."""

import numbers
import os
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import Any, Literal

import numpy as np

from ..core import dtypes
from ..core.chips import DEFAULT_CHIP
from ..core.errors import NotChecked
from ..core.progress import Progress
from ..phases.analysis.compare import Reading
from ..phases.analysis.files.saved import Saved
from ..phases.analysis.tiling import Lengths
from .boundary import as_not_checked
from .commands import simple as commands
from .report.model import Report
from .report.public import Comparison, Diagnosis, Review, from_json
from .target.options import LONGEST_SECONDS, Target, given_tolerance

_PathLike = str | os.PathLike[str]


def debug(
    op: str | None = None,
    *,
    project: _PathLike | None = None,
    apply: bool = False,
    test: str | None = None,
    reference: str | None = None,
    soc: str = DEFAULT_CHIP,
    backend: Literal["cpu", "npu"] = "cpu",
    search_seconds: float | None = None,
) -> Diagnosis:
    """Runs the five phases, as `ascend-precision debug` does. Only `apply` changes a source."""

    def work(report: Report) -> None:
        if backend not in ("cpu", "npu"):
            raise NotChecked(f"backend must be 'cpu' or 'npu', not {backend!r}.")
        _require(str | os.PathLike, "a string", op=op, test=test, reference=reference, soc=soc)
        _require(numbers.Real, "a number", search_seconds=search_seconds)
        if search_seconds is not None and not 0 < search_seconds <= LONGEST_SECONDS:
            raise NotChecked(f"search_seconds must be above 0 and at most {LONGEST_SECONDS:g}.")
        target = Target(op, _folder(project), backend, soc, test, reference)
        commands.debug(report, Progress(), target, apply, False, search_seconds)

    return from_json(Diagnosis, _json(work))


def review(op: str | None = None, *, project: _PathLike | None = None, soc: str = DEFAULT_CHIP) -> Review:
    """Ranks suspects from the source alone. They are never errors, so look at `findings` and not at `status`."""

    def work(report: Report) -> None:
        _require(str | os.PathLike, "a string", op=op, soc=soc)
        commands.review(report, Progress(), Target(op, _folder(project), soc=soc))

    return from_json(Review, _json(work))


def compare(actual: Any, expected: Any, *, rtol: float | None = None, atol: float | None = None) -> Comparison:
    """Each side is a torch tensor, a numpy array, or the path of a file that says its own type and shape."""

    def work(report: Report) -> None:
        _require(numbers.Real, "a number", rtol=rtol, atol=atol)
        sides = _side(actual), _side(expected)
        commands.compare(report, Progress(), sides, Reading(), given_tolerance(rtol, atol), Lengths())

    return from_json(Comparison, _json(work))


def _json(work: Callable[[Report], None]) -> dict[str, Any]:
    report = Report(None)
    try:
        work(report)
        return report.to_json()
    except NotChecked as error:
        report.give_up(error)
        return report.to_json()
    except Exception as error:
        return Report(None, reason=str(as_not_checked(error))).to_json()


def _require(kind: type | UnionType, described: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not isinstance(value, kind):
            raise NotChecked(f"{name} must be {described}, not {type(value).__name__}.")


def _folder(project: _PathLike | None) -> Path | None:
    _require(str | os.PathLike, "a path", project=project)
    return None if project is None else Path(project)


def _side(value: Any) -> Path | Saved:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    tensor: Any = value
    is_tensor = hasattr(tensor, "detach")
    if not is_tensor and not isinstance(value, np.ndarray | np.generic):
        raise NotChecked(f"compare takes tensors, arrays and paths, not {type(value).__name__}.")
    given = str(value.dtype).removeprefix("torch.") if is_tensor else value.dtype.name
    if (dtype := dtypes.canonical(given)) is None:
        raise NotChecked(
            f"Values of the type {given} cannot be compared. Convert them to one of {', '.join(dtypes.NAMES)}."
        )
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise NotChecked("A masked array has elements without a value. Give them one with `filled`.")
    if is_tensor:
        tensor = tensor.detach().cpu().resolve_neg()
        value = (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()
    return Saved(dtypes.comparable(np.asarray(value, order="C")), dtype)
