"""The `validation/` of a benchmark's task, as NPUKernelBench has it: two models, held together on each row of a table.

The benchmark's runner is not used. Tasks import its comparison, so `check_precision` stands in for that.
"""

import csv
import importlib
import io
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ....core.messages import say
from ....core.operator import TaskTest
from ....core.text import decode
from ..cases.tensors import leaves, map_leaves
from ..size_limit import SizeLimit
from .checking import blaming_the_reference
from .definitions import Bounds
from .models import run_file

__all__ = ["Task", "TaskTest"]

_USUAL_BOUND = 1e-3
_FLOOR = 1e-7  # of the divisor of a relative error
_PART = 2**16
_MOST_SHOWN = 2**22  # elements; the worker needs no more of a comparison that passes
# The cells that pandas, which the benchmark reads its table with, takes for a missing value.
_MISSING = frozenset({"", "NA", "N/A", "n/a", "NULL", "null", "None", "NaN", "nan"})


class Task:
    """One task, and the names of its cases."""

    def __init__(self, project: str, test: TaskTest, bounds: Bounds) -> None:
        root = Path(project)
        _offer_comparison()
        importlib.import_module("torch_npu.contrib.transfer_to_npu")  # as the runner does
        self._models = run_file(root / test.models, {})
        self._inputs = self._models if "get_init_inputs" in self._models else run_file(root / test.inputs, {})
        self._rows = read_cases((root / test.cases).read_bytes())
        self._given_bounds = bounds
        settings = decode((root / test.settings).read_bytes()) if test.settings else ""
        self._bounds = bounds or (_setting(settings, "max_rel_error"), _setting(settings, "max_abs_error"))
        self.names = list(range(len(self._rows)))

    def check(self, number: int) -> None:
        """Asserts that the two models agree on that row, by the task's own check if it has one."""
        __tracebackhide__ = True
        row, device = self._rows[number], torch.device("npu")
        with blaming_the_reference():
            init_values = self._inputs["get_init_inputs"](row, device=device)
            inputs = self._inputs["get_inputs"](row, device=device)
        SizeLimit.check([(tensor.shape, tensor.dtype) for tensor in leaves(inputs)])
        with blaming_the_reference():
            reference = self._models["Model"](*_on_cpu(init_values)).to("cpu")
            expected = reference(*_on_cpu(inputs))
        actual = _on_cpu(self._models["ModelNew"](*init_values).to(device)(*inputs))
        if "custom_check_precision" in self._inputs and not self._given_bounds:
            is_right, *_ = self._inputs["custom_check_precision"](row, expected, actual)
        else:
            is_right, *_ = check_precision(
                expected, actual, max_rel_error=self._bounds[0], max_abs_error=self._bounds[1]
            )
        if not is_right:
            raise AssertionError(say("the task's check of precision fails"))


def read_cases(data: bytes) -> list[dict[str, Any]]:
    """Reads a table whose cells are parted by semicolons. A column has one type, as it has in pandas."""
    text = decode(data)
    rows = list(csv.DictReader(io.StringIO(text, newline=None), delimiter=";", restval=""))
    columns = {name: _column([row[name] for row in rows]) for name in (rows[0] if rows else ()) if name is not None}
    return [{name: values[number] for name, values in columns.items()} for number in range(len(rows))]


def _column(cells: list[str]) -> list[Any]:
    present = [cell.strip() for cell in cells if cell not in _MISSING]
    if all(cell.lower() in ("true", "false") for cell in present):
        return [math.nan if cell in _MISSING else cell.strip().lower() == "true" for cell in cells]
    try:
        numbers = [math.nan if cell in _MISSING else float(cell) for cell in cells]
    except ValueError:
        return [math.nan if cell in _MISSING else cell for cell in cells]
    return [int(number) for number in numbers] if all(number.is_integer() for number in numbers) else numbers


def check_precision(outputs: Any, outputs_new: Any, max_abs_error: float, max_rel_error: float) -> tuple[int, Any, Any]:
    """Returns 1 unless an element is beyond both bounds, and then all absolute and all relative errors.

    As in the benchmark, outputs that only one side has are not compared. A NaN or an infinity that the reference has
    too is right here, where the benchmark's own check would refuse it.
    """
    pairs = list(zip(leaves(outputs), leaves(outputs_new), strict=False))
    with torch._C.DisableTorchFunction():
        is_right = bool(pairs)
        parts = [part for pair in pairs for part in _parts_of(*pair)]
        errors = torch.empty(2, sum(expected.numel() for expected, _ in parts))
        start = 0
        for expected, actual in (_widened(*part) for part in parts):
            error = (expected - actual).abs()
            share = error / (expected.abs() + _FLOOR)
            is_near = (error <= max_abs_error) | (share <= max_rel_error)
            if not is_near.all():
                is_same = (expected == actual) | (expected.isnan() & actual.isnan())
                is_right = is_right and bool((is_near | is_same).all())
            errors[0, start : start + len(error)], errors[1, start : start + len(error)] = error, share
            start += len(error)
    if not is_right or start <= _MOST_SHOWN:
        for expected, actual in (_widened(*pair) for pair in pairs):
            # This shows the worker the expected values. It adds the two bounds, and so is a little the looser.
            is_right &= torch.allclose(actual, expected, rtol=max_rel_error, atol=max_abs_error, equal_nan=True)
    with torch._C.DisableTorchFunction():
        return int(is_right), errors[0], errors[1]


def _parts_of(expected: torch.Tensor, actual: torch.Tensor) -> Iterator[tuple[torch.Tensor, ...]]:
    """Cuts both sides into pieces that fit the cache, which is several times faster on a large output."""
    sides = torch.broadcast_tensors(expected.detach(), actual.detach())
    return zip(*(side.reshape(-1).split(_PART) for side in sides), strict=True)


def _widened(expected: torch.Tensor, actual: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    wide = torch.promote_types(torch.promote_types(expected.dtype, actual.dtype), torch.float32)
    if not (actual.is_floating_point() or actual.is_complex()):
        wide = torch.promote_types(wide, torch.float64)
    return expected.to(wide), actual.to(wide)


def _on_cpu(values: Any) -> Any:
    return map_leaves(values, (torch.Tensor, torch.nn.Module), lambda value: value.to("cpu"))


def _setting(text: str, name: str) -> float:
    found = re.search(rf"^\s*{name}:\s*([\d.eE+-]+)", text, re.MULTILINE)
    return float(found[1]) if found else _USUAL_BOUND


def _offer_comparison() -> None:
    package, module = ModuleType("framework"), ModuleType("framework.utils")
    vars(module)["check_precision"] = check_precision
    vars(package).update(utils=module, __path__=[])
    sys.modules.update({package.__name__: package, module.__name__: module})
