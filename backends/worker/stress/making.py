"""A sample's tensors. They are made by running the very lines that its reproducer will hold."""

from collections.abc import Sequence

import torch

from ....core.sample import Operand, Sample, ValueRange
from ..replay.case_code import Written, identifier
from ..replay.changed_inputs import drawn_code, resized
from ..replay.recipe_code import literal

_PLACED = {
    "plain": "{0}.to({1})",
    "transposed": "{0}.transpose(0, -1).contiguous().to({1}).transpose(0, -1)",
    "sliced": "torch.stack([{0}, {0}.flip(-1)], -1).flatten(-2).to({1})[..., ::2]",
    "padded": "torch.cat([{0}, {0}.flip(-1)], -1).to({1})[..., : {0}.shape[-1]]",
    "offset": "torch.cat([{0}.flatten()[-1:], {0}.flatten()]).to({1})[1:].view({0}.shape)",
    "expanded": "{0}[:1].to({1}).expand({0}.shape)",
}
_PLANTING_GAP = 7


def variables(sample: Sample) -> list[str]:
    return [identifier(operand.name.replace("[", "_").replace("]", "")) for operand in sample.operands]


def value_lines(sample: Sample, own: Sequence[torch.Tensor], written: Written) -> list[str]:
    """On the CPU, and contiguous. `written` gives the code for stored values."""
    lines = [f"torch.manual_seed({sample.seed})"] * bool(sample.seed)
    for name, operand, values in zip(variables(sample), sample.operands, own, strict=True):
        if operand.values is None:
            lines.append(f"{name} = {written(resized(values, operand.shape).to(getattr(torch, operand.dtype)))}")
        else:
            lines.append(f"{name} = {operand.values.format(shape=operand.shape)}.to(torch.{operand.dtype})")
        step = _PLANTING_GAP * len(operand.planted)
        lines += [f"{name}.view(-1)[{at}::{step}] = {literal(value)}" for at, value in enumerate(operand.planted)]
        lines += [f"{name}[{'0, ' * (len(operand.shape) - 1)}...] = 0"] * operand.zero_row
    return lines


def placement(name: str, operand: Operand, device: str) -> str:
    return _PLACED[operand.layout].format(name, device)


class Tensors:
    def __init__(self, sample: Sample, own: Sequence[torch.Tensor]) -> None:
        scope: dict[str, object] = {"torch": torch}

        def kept(values: torch.Tensor) -> str:
            scope[name := f"_own{len(scope)}"] = values.clone(memory_format=torch.contiguous_format)
            return name

        torch.default_generator.manual_seed(0)
        exec("\n".join(value_lines(sample, own, kept)), scope)
        self._operands, self._values = sample.operands, [scope[name] for name in variables(sample)]

    def on(self, devices: Sequence[str]) -> list[torch.Tensor]:
        """Fresh ones each time, since the operator may write to them."""
        return [
            eval(
                placement("x.clone()" if device == "cpu" else "x", operand, "d"), {"torch": torch, "x": x, "d": device}
            )
            for operand, x, device in zip(self._operands, self._values, devices, strict=True)
        ]

    def plain(self) -> list[torch.Tensor]:
        return [tensor.contiguous() for tensor in self.on(["cpu"] * len(self._values))]


def spread_of(values: torch.Tensor) -> ValueRange:
    finite = values.double()[values.double().isfinite()]
    low, high = (finite.min().item(), finite.max().item()) if len(finite) else (1.0, 1.0)
    if not values.is_floating_point():
        return ValueRange(
            low, high, f"torch.randint({int(max(low, -(2**31)))}, {int(min(high, 2**31)) + 1}, {{shape}})"
        )
    return ValueRange(low, high, drawn_code(values.float(), "{shape}"))
