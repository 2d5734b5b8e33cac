"""The tables of cases that the vendor's libraries keep for their test kit. Each row is one call of the OpDef."""

import ast
import csv
import io
import math
from pathlib import Path
from typing import Any

import pytest
import torch

from ....core import dtypes
from ....core.messages import say
from ....core.text import decode
from ....core.tolerance import Tolerance
from ..cases.tensors import leaves
from ..size_limit import SizeLimit
from .checking import blaming_the_reference
from .golden import Golden, short_soc

__all__ = ["Golden", "Tables"]

_USUAL_RANGE = (-2, 2)
# Columns by their older names.
_RENAMED = {"stc_inputs": "input_shapes", "stc_input_dtypes": "input_dtypes", "stc_outputs": "output_shapes"}
_RENAMED |= {"other_runtime_params": "attributes", "stc_input_formats": "input_formats"}
_NAMED_NUMBERS = {"inf": math.inf, "nan": math.nan}
_COMPLEX = {"complex32": torch.complex32, "complex64": torch.complex64, "complex128": torch.complex128}
# The statuses with which a host refuses the types, or the shapes and attributes.
_REFUSALS = ("failed with 161002", "failed with 561002")
Row = dict[str, str]


class Tables:
    """The cases of an operator's tables, by their names."""

    def __init__(self, paths: list[str], are_borrowed: bool, golden: Golden) -> None:
        """Reads the tables. Borrowed ones are for another chip, and a case that this one refuses is then skipped."""
        self._are_borrowed, self._golden = are_borrowed, golden
        self.reference = golden.reference
        self._rows: dict[str, Row] = {}
        for row in (row for path in paths for row in read_rows(Path(path).read_bytes())):
            name = row.get("testcase_name") or "case"
            self._rows[name if name not in self._rows else f"{name}_{len(self._rows)}"] = row
        self.names = list(self._rows)

    def check(self, name: str) -> None:
        """Asserts that the operator gives the golden results for that row."""
        __tracebackhide__ = True
        row, definition = self._rows[name], self._golden.definition
        if not _is_enabled(row):
            pytest.skip(str(say("its table disables it, or keeps it for other chips")))
        types = [*_dtypes(row, "input", definition.inputs), *_dtypes(row, "output", definition.outputs)]
        if self._are_borrowed and (False in types or not definition.takes(types)):
            pytest.skip(
                str(say("it is from the table of another chip, and the OpDef does not list its types for this one"))
            )
        if False in types:
            raise NotImplementedError(say("a case with a type that torch does not have"))

        with torch._C.DisableTorchFunction(), blaming_the_reference():
            arguments, outputs = self._call_of(row, types)
        try:
            self._golden.check(arguments, outputs, _tolerance(row))
        except (RuntimeError, AssertionError) as error:
            # The host is told that every tensor is in ND, and may have needed to know better.
            if formats := set(leaves([read_cell(row.get("input_formats", ""))], str)) - {"ND"}:
                raise NotImplementedError(say("a tensor in the format {format}", format=min(formats))) from error
            if not self._are_borrowed and _REFUSALS[0] in str(error) and not definition.takes(types):
                raise NotImplementedError(say("a row with types that the OpDef does not list")) from error
            if not (self._are_borrowed and any(words in str(error) for words in _REFUSALS)):
                raise
            pytest.skip(
                str(say("it is from the table of another chip, and this one's host refuses it: {why}", why=error))
            )

    def _call_of(self, row: Row, types: list[Any]) -> tuple[list[Any], dict[str, Any]]:
        """Returns the row's arguments on the CPU, and its outputs on the device."""
        definition = self._golden.definition
        attributes = read_cell(row.get("attributes", "")) or {}
        input_shapes, output_shapes = _shapes(row, "input"), _shapes(row, "output")
        ranges = read_cell(row.get("input_data_ranges", "")) or (None,)
        SizeLimit.check([(shape, types[0] or torch.float32) for shapes in input_shapes for shape in _members(shapes)])

        arguments: list[Any] = []
        for number, parameter in enumerate(definition.inputs):
            shape = input_shapes[number] if number < len(input_shapes) else None
            if shape is None:
                arguments.append(None)
            elif parameter["name"] in attributes:  # an input whose values the host reads
                values = torch.tensor(attributes[parameter["name"]], dtype=types[number])
                arguments.append(values.reshape(shape if values.numel() == math.prod(shape) else -1))
            else:
                own = ranges[min(number, len(ranges) - 1)]
                tensors = [_drawn(member, types[number], own) for member in _members(shape)]
                arguments.append(tensors if parameter["form"] == "tensors" else tensors[0])
        arguments += [_attribute(attributes.get(one["name"]), one["kind"]) for one in definition.attributes]

        outputs = {}
        input_names = {parameter["name"] for parameter in definition.inputs}
        for parameter, shape, dtype in zip(
            definition.outputs, output_shapes, types[len(definition.inputs) :], strict=False
        ):
            if shape is not None and parameter["name"] not in input_names:
                tensors = [torch.empty(member, dtype=dtype, device="npu") for member in _members(shape)]
                outputs[parameter["name"]] = tensors if parameter["form"] == "tensors" else tensors[0]
        arguments = self._golden.adjusted(arguments, outputs)
        return arguments, self._with_room(arguments, outputs)

    def _with_room(self, arguments: list[Any], outputs: dict[str, Any]) -> dict[str, Any]:
        """Enlarges the outputs that are too small for the golden results. The test kit infers their shapes anew."""
        results = self._golden.reference(*arguments, **outputs)
        if len(results) != len(outputs) or len(leaves(list(outputs.values()))) != len(outputs):
            return outputs
        return {
            name: output.new_empty(result.shape) if result.numel() > output.numel() else output
            for (name, output), result in zip(outputs.items(), results, strict=True)
        }


def read_rows(data: bytes) -> list[Row]:
    """Returns the rows of a table, with today's names for its columns."""
    rows = csv.DictReader(io.StringIO(decode(data), newline=None), restval="")
    return [{_RENAMED.get(key, key): cell for key, cell in row.items() if key} for row in rows if any(row.values())]


def read_cell(text: str) -> Any:
    """Reads a cell as a Python literal that may also have `inf` and `nan`. An empty one is None."""

    class WithNumbers(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return ast.Constant(_NAMED_NUMBERS.get(node.id, node.id))

        def visit_Call(self, node: ast.Call) -> ast.expr:
            return ast.Constant(float(ast.literal_eval(node.args[0])))  # float("inf")

    return ast.literal_eval(WithNumbers().visit(ast.parse(text.strip(), mode="eval"))) if text.strip() else None


def _is_enabled(row: Row) -> bool:
    series = leaves([read_cell(row.get("soc_series", ""))], str)
    wanted = [name for name in series if not name.startswith("-")]
    own = short_soc()
    is_for_this_chip = f"-{own}" not in series and (not wanted or own in wanted)
    return is_for_this_chip and row.get("is_enabled", "").strip().lower() not in ("false", "0")


def _shapes(row: Row, side: str) -> Any:
    """Returns the shape of each parameter. An output that is only said to follow its inputs is their broadcast."""
    shapes = read_cell(row.get(f"{side}_shapes", "")) or ()
    if shapes == "ELEWISE":
        return (tuple(torch.broadcast_shapes(*_shapes(row, "input"))),)
    # A row may give its only output's shape by itself.
    return (shapes,) if shapes and isinstance(shapes[0], int) else shapes


def _members(shape: Any) -> list[tuple[int, ...]]:
    """Returns the shapes of a list of tensors, or the one of a tensor."""
    if shape is None:
        return []
    if any(isinstance(size, tuple | list) for size in shape):
        return [tuple(member) for member in shape]
    return [tuple(shape)]


def _dtypes(row: Row, side: str, parameters: list[dict[str, Any]]) -> list[Any]:
    """Returns the type of each parameter: None for an absent one, and False for one that torch lacks."""
    cell, shapes = read_cell(row.get(f"{side}_dtypes", "")) or (), _shapes(row, side)
    names: list[Any] = [cell] if isinstance(cell, str) else [*cell]
    # An input that is given among the attributes may be left out of the types.
    attributes = read_cell(row.get("attributes", "")) or {}
    constants = [number for number, parameter in enumerate(parameters) if parameter["name"] in attributes]
    if len(names) + len(constants) in (len(shapes), len(parameters)):
        for number in constants:
            names.insert(number, "int32")
    found = []
    for number in range(len(parameters)):
        own = leaves([names[min(number, len(names) - 1)]], str) if names else []
        if number >= len(shapes) or shapes[number] is None or not own:
            found.append(None)
        elif canonical := dtypes.canonical(own[0]):
            found.append(getattr(torch, canonical))
        else:
            found.append(_COMPLEX.get(own[0], False))
    return found


def _drawn(shape: tuple[int, ...], dtype: torch.dtype, given: Any) -> torch.Tensor:
    """Draws values from a closed range. Any further numbers in `given` are put in as well."""
    numbers = [float(one) if isinstance(one, str) else one for one in leaves([given], (int, float, str, type(None)))]
    low, high = (usual if own is None else own for own, usual in zip([*numbers, None][:2], _USUAL_RANGE, strict=True))
    if dtype.is_complex:
        return torch.complex(*(_drawn(shape, torch.float32, given) for _ in range(2))).to(dtype)
    if dtype.is_floating_point:
        limits: Any = torch.finfo(dtype)
    else:
        limits = torch.iinfo(torch.uint8 if dtype == torch.bool else dtype)
        low, high = (max(low, 0), min(high, 1)) if dtype == torch.bool else (low, high)
    if low == high or math.isnan(low):
        return torch.full(shape, low, dtype=torch.float64).to(dtype)
    low, high = (min(max(end, limits.min), limits.max) for end in (low, high))
    shares = torch.rand(shape, dtype=torch.float64)
    if dtype.is_floating_point:
        values = low * (1 - shares) + high * shares
    else:
        values = (low + (high + 1 - low) * shares).floor().clamp(max=math.nextafter(high + 1, -math.inf)).floor()
    flat = values.view(-1)
    for place, value in zip(torch.randperm(min(len(flat), 4096)).tolist(), numbers[2:], strict=False):
        flat[place] = value
    return values.to(dtype)


def _attribute(value: Any, kind: str) -> Any:
    """Returns a cell's value as the attribute's own type."""
    if value is None:
        return None
    convert = {"int": int, "float": float, "bool": bool, "str": str}[kind.removesuffix("[]")]
    if kind.endswith("[]"):
        return [convert(member) for member in leaves([value], (int, float))]
    return convert(value)


def _tolerance(row: Row) -> Tolerance:
    """Returns the bounds that the row states. The second of its pair is a share of elements, and no bound."""
    relative = leaves([read_cell(row.get("precision_tolerances", ""))], (int, float))
    absolute = leaves([read_cell(row.get("absolute_precision", ""))], (int, float))
    return Tolerance(max(relative[::2], default=0.0), max(absolute, default=0.0))
