"""The job that writes a saved case as Python: its inputs, its call and its reference."""

import base64
import keyword
import math
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ....core.case import CaseCode, InputChange
from ....core.messages import say
from ....core.tolerance import Tolerance
from ...runner.jobs import Job, JobContext
from ..cases.calls import FRACTAL_NZ, SavedCall, SavedTensor
from ..cases.recipes import Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array, memory_order
from ..device import open_device
from .changed_inputs import changeable, changed_case, drawn_code
from .recipe_code import Code, Unwritable, literal, recipe_lines

_MOST_LISTED = 32  # elements that are written out; more are compressed
# The names that a reproducer uses for itself.
_RESERVED = ("torch", "stored", "reference", "returned", "tensors", "expected", "actual", "on_cpu", "error", "runpy")
# Written code is held to its recipe only to catch a wrong spelling, which is far beyond any rounding.
_SAME_FORMULA = Tolerance(rtol=1e-2, atol=1e-5)

Written = Callable[[torch.Tensor], str]  # gives the code for stored values
# Gives the lines that make a call's tensors, and the variable that holds each.
Making = Callable[[Written], tuple[list[str], list[str]]]


class TensorWriter:
    """Writes tensors as expressions, and collects the `CaseCode.data` that they refer to."""

    def __init__(self) -> None:
        self.data: dict[str, str] = {}

    def exact(self, values: torch.Tensor) -> str:
        """Returns an expression for just these values, contiguous and on the CPU."""
        values = values.detach().cpu().contiguous()
        shape = tuple(values.shape)
        if not values.numel():
            return f"torch.full({shape}, 0, dtype={values.dtype})"
        if values.numel() <= _MOST_LISTED:
            return f"torch.tensor({literal(values.tolist())}, dtype={values.dtype})"
        flat = values.reshape(-1)
        raw = flat.view(torch.uint8).numpy().reshape(len(flat), -1)  # a row for each element
        if (raw == raw[0]).all():
            return f"torch.full({shape}, {literal(flat[0].item())}, dtype={values.dtype})"
        name = f"data{len(self.data)}"
        self.data[name] = base64.b64encode(zlib.compress(raw.tobytes())).decode()
        return f'stored("{name}", {values.dtype}, {shape})'

    def tensor(self, saved: SavedTensor, is_drawn: bool) -> str:
        """Returns an expression for an argument with its device and layout, and its values or random ones like them."""
        values = saved.view_of(saved.storage)
        move = "" if saved.device == "cpu" else ".to(DEVICE)"
        if saved.is_in_fractals:
            plain = (drawn_code(values) if is_drawn else self.exact(values.contiguous())) + move
            return f'__import__("torch_npu").npu_format_cast({plain}, {FRACTAL_NZ})'
        if values.is_contiguous():
            return (drawn_code(values) if is_drawn else self.exact(values)) + move
        if not is_drawn:
            storage = self.exact(saved.storage.view(saved.dtype))
            return f"{storage}{move}.as_strided({saved.shape}, {saved.stride}, {saved.offset})"
        order = memory_order(values)
        back = [order.index(axis) for axis in range(values.dim())]
        return f"{drawn_code(values)}.permute({order}).contiguous(){move}.permute({back})"


def run(job: Job, send: Callable[[object], None]) -> None:
    """Sends what `describe` returns."""
    assert job.case is not None and job.describe is not None
    open_device(job)  # for the operator's schema
    change, folder = job.describe
    send(describe(SavedCase.read(job.case), job.context, change, folder))


def describe(
    case: SavedCase, context: JobContext, change: InputChange, folder: Path, making: Making | None = None
) -> CaseCode | None:
    """Returns the case as Python for a file in that folder of the project, or None if that could check nothing."""
    if case.actual is None or case.expected is None or case.judge is None:
        return None
    case, call = changed_case(case, replace(change, fill=None)) if change else (case, case.call)
    assert case.actual is not None and case.expected is not None and case.judge is not None
    writer = TensorWriter()
    drawn = changeable(case) if change.fill == "drawn" else set()
    lines, tensor_sources = making(writer.exact) if making else ([], [])
    if not tensor_sources:
        for number, saved in enumerate(call.tensors):
            tensor_sources.append(writer.tensor(saved, is_drawn=number in drawn and math.prod(saved.shape) > 0))

    args, kwargs = call.arguments
    positional = [identifier(name) for name in call.parameter_names[: len(args)]]
    names = [*positional, *map(identifier, kwargs)]
    values = [*args, *kwargs.values()]
    passed = ", ".join([*positional, *(f"{key}={identifier(key)}" for key in kwargs)])
    remaining_sources = iter(tensor_sources)
    for name, value in zip(names, values, strict=True):
        source = literal(_with_tensors_as_code(value, remaining_sources))
        if source != name:
            lines.append(f"{name} = {source}")

    tensor_names = [_tensor_variable(name) for name in call.names]
    expected = case.expected_for(call) if change.shape else case.expected
    if isinstance(case.reference, str):
        reference = _reference_from_file(case, context, folder, passed)
    else:
        reference = _reference_from_recipe(case, call, writer, tensor_names, _scalar_names(names, values))
    if reference is None and drawn:
        return None
    return CaseCode(
        call=f"torch.ops.{'.'.join(call.operator)}({passed})",
        names=names,
        inputs=lines,
        reference=reference,
        expected=None if reference else writer.exact(expected),
        actual=_actual_lines(case, tensor_names, writer),
        tolerance=case.judge.scaled_to(as_array(expected)),
        data=writer.data,
    )


def identifier(name: str) -> str:
    """Returns the variable that stands for a parameter in a reproducer."""
    name = name.replace(" ", "_")
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


def _tensor_variable(name: str) -> str:
    """Returns the source for one of `SavedCall.names`, which may have a subscript."""
    parameter, bracket, rest = name.partition("[")
    return identifier(parameter) + bracket + rest


def _with_tensors_as_code(value: Any, sources: Iterator[str]) -> Any:
    if isinstance(value, SavedTensor):
        return Code(next(sources))
    if isinstance(value, list | tuple):
        return [_with_tensors_as_code(item, sources) for item in value]
    return value


def _scalar_names(names: list[str], values: list[Any]) -> dict[float, str]:
    """Returns, by its value, the name of each real argument that can be recognised in a recipe, which has no names."""
    reals = [(value, name) for name, value in zip(names, values, strict=True) if type(value) is float]
    counts = Counter(value for value, _ in reals)
    # 0 and 1 are too common to be taken for an argument.
    return {value: name for value, name in reals if counts[value] == 1 and value not in (0, 1)}


def _reference_from_file(case: SavedCase, context: JobContext, folder: Path, passed: str) -> list[str] | None:
    """Returns lines that call the user's own function. The debug script is not relied on to stay."""
    path, _, function = str(case.reference).rpartition(":")
    if path == context.script:
        return None
    path = os.path.relpath(path, context.origin / folder)
    return [
        f"result = runpy.run_path(str(Path(__file__).parent / {path!r}))[{function!r}]({passed})",
        f"return result[{case.result_index}] if isinstance(result, (list, tuple)) else result",
    ]


def _reference_from_recipe(
    case: SavedCase, call: SavedCall, writer: TensorWriter, tensor_names: list[str], scalars: dict[float, str]
) -> list[str] | None:
    """Returns the recorded reference as lines, or None if they cannot be written or give other values."""
    if not isinstance(case.reference, Recipe):
        return None
    try:
        lines = recipe_lines(case.reference, tensor_names, scalars, writer.exact)
        again = _run_as_code(case.reference, call)
        differs = _SAME_FORMULA.mismatches(as_array(again), as_array(case.expected_for(call))).any()
    except Exception:
        return None
    return None if differs else lines


def _run_as_code(recipe: Recipe, call: SavedCall) -> torch.Tensor:
    """Writes the recipe with plain names for its inputs and constants, and runs that on the call's tensors."""
    scope: dict[str, Any] = {"torch": torch}

    def named_constant(tensor: torch.Tensor) -> str:
        name = f"constant{len(scope)}"
        scope[name] = tensor.clone()
        return name

    parameters = [f"input{number}" for number in range(len(call.tensors))]
    body = recipe_lines(recipe, parameters, {}, named_constant)
    exec("\n    ".join([f"def reference({', '.join(parameters)}):", *body]), scope)
    return scope["reference"](*(saved.view_of(saved.storage.clone()) for saved in call.tensors))


def _actual_lines(case: SavedCase, tensor_names: list[str], writer: TensorWriter) -> list[str]:
    """Returns lines that set `actual` to what the test compared, given `returned` as a list."""
    by_position = [*(f"returned[{number}]" for number in range(case.returned)), *tensor_names]
    if not isinstance(case.actual, Recipe):
        return [f"actual = {by_position[case.actual or 0]}.cpu()"]
    try:
        *steps, last = recipe_lines(case.actual, [f"{name}.cpu()" for name in by_position], {}, writer.exact)
    except Unwritable as error:
        advice = say("write what the test compares; it uses {name}", name=error)
        return [f"raise NotImplementedError({str(advice)!r})"]
    return [*steps, f"actual = {last.removeprefix('return ')}"]
