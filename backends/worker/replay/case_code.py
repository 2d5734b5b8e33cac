"""The job that writes a saved case as Python: its inputs, its call and its reference."""

import base64
import keyword
import math
import os
import pickle
import zlib
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import torch

from ....core.case import CaseCode, InputChange
from ....core.tolerance import Tolerance
from ...runner.jobs import Job, JobContext
from ..cases.calls import SavedCall, SavedTensor
from ..cases.recipes import Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array
from ..device import open_device
from .changed_inputs import changeable, changed_call, drawn_code
from .recipe_code import Code, Unwritable, literal, recipe_lines

_MOST_LISTED = 32
_RESERVED = ("torch", "stored", "reference", "returned", "tensors", "expected", "actual", "on_cpu", "error", "runpy")

Written = Callable[[torch.Tensor], str]  # gives the code for stored values
# Gives the lines that make a call's tensors, and the variable that holds each.
Making = Callable[[Written], tuple[list[str], list[str]]]


class TensorWriter:
    def __init__(self) -> None:
        self.data: dict[str, str] = {}

    def exact(self, values: torch.Tensor) -> str:
        values = values.detach().cpu().contiguous()
        shape, raw = tuple(values.shape), values.reshape(-1).view(torch.uint8).numpy()
        if values.numel() <= _MOST_LISTED and 0 not in shape:
            return f"torch.tensor({literal(values.tolist())}, dtype={values.dtype})"
        if 0 in shape or (raw.reshape(values.numel(), -1) == raw[: values.element_size()]).all():
            fill = values.reshape(-1)[0].item() if values.numel() else 0
            return f"torch.full({shape}, {literal(fill)}, dtype={values.dtype})"
        name = f"data{len(self.data)}"
        self.data[name] = base64.b64encode(zlib.compress(raw.tobytes())).decode()
        return f'stored("{name}", {values.dtype}, {shape})'

    def tensor(self, saved: SavedTensor, is_drawn: bool) -> str:
        values, move = saved.view_of(saved.storage), ".to(DEVICE)" * (saved.device != "cpu")
        if values.is_contiguous():
            return (drawn_code(values) if is_drawn else self.exact(values)) + move
        if not is_drawn:
            storage = self.exact(saved.storage.view(saved.dtype))
            return f"{storage}{move}.as_strided({saved.shape}, {saved.stride}, {saved.offset})"
        order = sorted(range(values.dim()), key=lambda axis: -values.stride(axis))
        back = [order.index(axis) for axis in range(values.dim())]
        return f"{drawn_code(values)}.permute({order}).contiguous(){move}.permute({back})"


def run(job: Job, send: Callable[[object], None]) -> None:
    assert job.case is not None and job.describe is not None
    open_device(job)  # for the operator's schema
    send(describe(pickle.loads(job.case.read_bytes()), job.context, *job.describe))


def describe(
    case: SavedCase, context: JobContext, change: InputChange, folder: Path, making: Making | None = None
) -> CaseCode | None:
    writer = TensorWriter()
    if case.actual is None or case.expected is None or case.judge is None:
        return None
    call = changed_call(case, replace(change, fill=None)) if change else case.call
    drawn = changeable(case) if change.fill == "drawn" else set()
    positions, (args, kwargs) = count(), call.arguments
    lines, made = making(writer.exact) if making else ([], [])

    def argument(value: Any) -> Any:
        if isinstance(value, SavedTensor) and made:
            return Code(made[next(positions)])
        if isinstance(value, SavedTensor):
            return Code(writer.tensor(value, next(positions) in drawn and math.prod(value.shape) > 0))
        return [argument(item) for item in value] if isinstance(value, list | tuple) else value

    names = [identifier(name) for name in (*call.parameter_names[: len(args)], *kwargs)]
    values = [*args, *kwargs.values()]
    assigned = zip(names, (literal(argument(value)) for value in values), strict=True)
    inputs = [*lines, *(f"{name} = {value}" for name, value in assigned if name != value)]
    passed = [*names[: len(args)], *(f"{key}={name}" for key, name in zip(kwargs, names[len(args) :], strict=True))]
    tensors = [identifier(base) + bracket + rest for base, bracket, rest in (n.partition("[") for n in call.names)]
    # The recording has only their values. 0 and 1 are too common to be taken for an argument.
    scalars = {v: name for name, v in zip(names, values, strict=True) if type(v) is float and v not in (0, 1)}
    scalars = {
        value: name for value, name in scalars.items() if sum(v == value for v in values if type(v) is float) == 1
    }
    expected = case.expected_for(call) if change.shape else case.expected
    reference = (
        _from_file(case, context, folder, passed)
        if isinstance(case.reference, str)
        else _from_recipe(case, call, writer, tensors, scalars)
    )
    if reference is None and drawn:
        return None
    return CaseCode(
        call=f"torch.ops.{'.'.join(call.operator)}({', '.join(passed)})",
        names=names,
        inputs=inputs,
        reference=reference,
        expected=None if reference else writer.exact(expected),
        actual=_actual(case, tensors, writer),
        tolerance=case.judge.scaled_to(as_array(expected)),
        data=writer.data,
    )


def identifier(name: str) -> str:
    name = name.replace(" ", "_")
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


def _from_file(case: SavedCase, context: JobContext, folder: Path, passed: list[str]) -> list[str] | None:
    path, _, function = str(case.reference).rpartition(":")
    if path == context.script:
        return None
    path = os.path.relpath(path, context.origin / folder)
    return [
        f"result = runpy.run_path(str(Path(__file__).parent / {path!r}))[{function!r}]({', '.join(passed)})",
        f"return result[{case.result_index}] if isinstance(result, (list, tuple)) else result",
    ]


def _from_recipe(
    case: SavedCase, call: SavedCall, writer: TensorWriter, tensors: list[str], scalars: dict[float, str]
) -> list[str] | None:
    if not isinstance(case.reference, Recipe):
        return None
    try:
        lines = recipe_lines(case.reference, tensors, scalars, writer.exact)
        # Held against the recording, with the same code on plain names and stored constants as themselves.
        constants: dict[str, Any] = {}
        plain = [f"a{number}" for number in range(len(tensors))]
        body = recipe_lines(case.reference, plain, {}, lambda tensor: _kept(constants, tensor))
        exec("\n    ".join([f"def check({', '.join(plain)}):", *body]), scope := {"torch": torch, **constants})
        again = scope["check"](*(saved.view_of(saved.storage.clone()) for saved in call.tensors))
        is_same = not Tolerance(1e-2, 1e-5).mismatches(as_array(again), as_array(case.expected_for(call))).any()
    except Exception:
        return None
    return lines if is_same else None


def _kept(constants: dict[str, Any], tensor: torch.Tensor) -> str:
    constants[name := f"c{len(constants)}"] = tensor.clone()
    return name


def _actual(case: SavedCase, tensors: list[str], writer: TensorWriter) -> list[str]:
    """Lines that pick what the test compared, given `returned` as a list."""
    outputs = [*(f"returned[{number}]" for number in range(case.returned)), *tensors]
    if not isinstance(case.actual, Recipe):
        return [f"actual = {outputs[case.actual or 0]}.cpu()"]
    try:
        *steps, last = recipe_lines(case.actual, [f"{name}.cpu()" for name in outputs], {}, writer.exact)
    except Unwritable as error:
        return [f"raise NotImplementedError({f'write what the test compares; it uses {error}'!r})"]
    return [*steps, last.replace("return", "actual =", 1)]
