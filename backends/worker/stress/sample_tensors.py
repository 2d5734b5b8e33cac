"""A sample's tensors. They are made by running the very lines that its reproducer will hold."""

from collections.abc import Sequence

import torch

from ....core.sample import MemoryLayout, Operand, Sample, ValueRange
from ..replay.case_code import Written, identifier
from ..replay.changed_inputs import drawn_code, resized
from ..replay.recipe_code import literal

# The view is taken on the device, since a copy to it would be contiguous again. The gaps hold other plausible values.
_PLACEMENTS: dict[MemoryLayout, str] = {
    "plain": "{x}.to({device})",
    "transposed": "{x}.transpose(0, -1).contiguous().to({device}).transpose(0, -1)",
    "sliced": "torch.stack([{x}, {x}.flip(-1)], -1).flatten(-2).to({device})[..., ::2]",
    "padded": "torch.cat([{x}, {x}.flip(-1)], -1).to({device})[..., : {x}.shape[-1]]",
    "offset": "torch.cat([{x}.flatten()[-1:], {x}.flatten()]).to({device})[1:].view({x}.shape)",
    "expanded": "{x}[:1].to({device}).expand({x}.shape)",
}
_PLANTING_GAP = 7  # a prime, so that special values reach every lane of a block
_LARGEST_DRAWN_INTEGER = 2**31


def variables(sample: Sample) -> list[str]:
    """Returns the names that the operands have in code."""
    return [identifier(operand.name.replace("[", "_").replace("]", "")) for operand in sample.operands]


def value_lines(sample: Sample, own: Sequence[torch.Tensor], written: Written) -> list[str]:
    """Returns code that makes the operands, contiguous and on the CPU. `written` gives the code for stored values."""
    lines = [f"torch.manual_seed({sample.seed})"] if sample.seed else []
    for name, operand, values in zip(variables(sample), sample.operands, own, strict=True):
        if operand.values is None:
            lines.append(f"{name} = {written(resized(values, operand.shape).to(getattr(torch, operand.dtype)))}")
        else:
            lines.append(f"{name} = {operand.values.format(shape=operand.shape)}.to(torch.{operand.dtype})")
        step = _PLANTING_GAP * len(operand.planted)
        for first, value in enumerate(operand.planted):
            lines.append(f"{name}.view(-1)[{first}::{step}] = {literal(value)}")
        if operand.zero_row:
            first_row = ["0" for _ in operand.shape[:-1]]
            lines.append(f"{name}[{', '.join([*first_row, '...'])}] = 0")
    return lines


def placement(tensor: str, operand: Operand, device: str) -> str:
    """Returns code that puts a tensor on a device in the operand's layout. Both are given as code."""
    return _PLACEMENTS[operand.layout].format(x=tensor, device=device)


class SampleTensors:
    """The values of a sample's operands. `own` are the tensors of its example."""

    def __init__(self, sample: Sample, own: Sequence[torch.Tensor]) -> None:
        scope: dict[str, object] = {"torch": torch}

        def stored(values: torch.Tensor) -> str:
            name = f"_own{len(scope)}"
            scope[name] = values.clone(memory_format=torch.contiguous_format)
            return name

        torch.default_generator.manual_seed(0)
        exec("\n".join(value_lines(sample, own, stored)), scope)
        self._operands = sample.operands
        self._values = [scope[name] for name in variables(sample)]

    def on(self, devices: Sequence[str]) -> list[torch.Tensor]:
        """Returns each operand on its device. They are fresh each time, since the operator may write to them."""
        placed = []
        for operand, values, device in zip(self._operands, self._values, devices, strict=True):
            code = placement("x.clone()" if device == "cpu" else "x", operand, "device")
            placed.append(eval(code, {"torch": torch, "x": values, "device": device}))
        return placed

    def plain(self) -> list[torch.Tensor]:
        """Returns the values that the operator sees, contiguous and on the CPU."""
        return [tensor.contiguous() for tensor in self.on(["cpu"] * len(self._values))]


def range_of(values: torch.Tensor) -> ValueRange:
    """Returns the range of a tensor's finite values, with code that draws others like them."""
    finite = values.double()[values.double().isfinite()]
    low, high = (finite.min().item(), finite.max().item()) if len(finite) else (1.0, 1.0)
    if values.is_floating_point():
        return ValueRange(low, high, drawn_code(values.float(), "{shape}"))
    first, last = int(max(low, -_LARGEST_DRAWN_INTEGER)), int(min(high, _LARGEST_DRAWN_INTEGER))
    return ValueRange(low, high, f"torch.randint({first}, {last + 1}, {{shape}})")
