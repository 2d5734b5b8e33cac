"""A call of the operator, saved so that it can be made again on untouched arguments."""

import enum
import functools
from dataclasses import dataclass
from typing import Any

import torch

from ....core.case import TensorInfo
from .tensors import dtype_name, leaves, map_leaves


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


@dataclass
class SavedTensor:
    """The whole storage is kept, so that strides, offsets and aliasing between arguments survive."""

    storage: torch.Tensor
    device: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int

    @property
    def info(self) -> TensorInfo:
        view = self.view_of(self.storage)
        return TensorInfo(self.shape, dtype_name(view), view.is_contiguous())

    def view_of(self, storage: torch.Tensor) -> torch.Tensor:
        empty = torch.empty(0, dtype=self.dtype, device=storage.device)
        return empty.set_(storage.untyped_storage(), self.offset, self.shape, self.stride)  # type: ignore[arg-type]


@dataclass
class SavedCall:
    operator: tuple[str, ...]  # attribute names below torch.ops
    arguments: tuple[tuple[Any, ...], dict[str, Any]]

    @staticmethod
    def of(operator: tuple[str, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> "SavedCall":
        storages: dict[int, torch.Tensor] = {}

        def save(tensor: torch.Tensor) -> SavedTensor:
            key = tensor.untyped_storage().data_ptr()
            if key not in storages:
                storages[key] = _bytes_of(tensor).to("cpu", copy=True)
            layout = tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset())
            return SavedTensor(storages[key], tensor.device.type, tensor.dtype, *layout)

        # An enumeration that the test defines could not be unpickled elsewhere.
        plain = map_leaves((args, kwargs), enum.Enum, lambda member: member.value)
        return SavedCall(operator, map_leaves(plain, torch.Tensor, save))

    @property
    def tensors(self) -> list[SavedTensor]:
        return leaves(self.arguments, SavedTensor)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(saved.info for saved in self.tensors)

    def restore(self, device: str | None = None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        storages: dict[int, torch.Tensor] = {}

        def restore(saved: SavedTensor) -> torch.Tensor:
            if id(saved.storage) not in storages:
                storages[id(saved.storage)] = saved.storage.to(device or saved.device, copy=True)
            return saved.view_of(storages[id(saved.storage)])

        return map_leaves(self.arguments, SavedTensor, restore)

    @property
    def function(self) -> Any:
        return functools.reduce(getattr, self.operator, torch.ops)

    @property
    def _declared(self) -> dict[str, Any]:
        function = self.function
        overload = (
            function if isinstance(function, torch._ops.OpOverload) else getattr(function, function.overloads()[0])
        )
        return {parameter.name: parameter for parameter in overload._schema.arguments}

    @property
    def parameter_names(self) -> list[str]:
        names = list(self._declared)
        return names + [f"argument{number}" for number in range(len(names), len(self.arguments[0]))]

    @property
    def outline(self) -> tuple[TensorInfo | float | None, ...]:
        """As `Case.arguments`."""
        given = dict(zip(self._declared, self.arguments[0], strict=False)) | self.arguments[1]
        values = [given.get(name, parameter.default_value) for name, parameter in self._declared.items()]
        return tuple(
            value.info if isinstance(value, SavedTensor) else value if isinstance(value, int | float) else None
            for value in values
        )

    def _parameters(self) -> list[tuple[Any, int | None]]:
        """For each tensor argument, its entry in the operator's schema and, if that is a list, its place there."""
        declared, (args, kwargs) = self._declared, self.arguments
        names = [*declared, *[""] * len(args)]
        return [
            (declared.get(name), None if isinstance(value, SavedTensor) else place)
            for name, value in (*zip(names, args, strict=False), *kwargs.items())
            for place, _ in enumerate(leaves(value, SavedTensor))
        ]

    @property
    def names(self) -> list[str]:
        return [
            (parameter.name if parameter else f"tensor {number}") + f"[{place}]" * (place is not None)
            for number, (parameter, place) in enumerate(self._parameters())
        ]

    @property
    def mutable(self) -> list[bool]:
        """For each tensor argument, whether the schema lets the operator write it."""
        return [bool(p and p.alias_info and p.alias_info.is_write) for p, _ in self._parameters()]

    def invoke(self) -> list[torch.Tensor]:
        """Returns the returned tensors, then the arguments."""
        args, kwargs = self.restore()
        return leaves(self.function(*args, **kwargs)) + leaves((args, kwargs))


def output_positions(tensors: list[torch.Tensor], returned: int, written: set[int], mutable: list[bool]) -> list[int]:
    """Which of `invoke`'s tensors are outputs: those returned, and arguments that were or may be written."""
    arguments = range(returned, len(tensors))
    changed = [i for i in arguments if mutable[i - returned] or tensors[i].untyped_storage().data_ptr() in written]
    return [*range(returned), *changed]


def output_name(call: SavedCall, returned: int, position: int) -> str:
    if position >= returned:
        return f"{call.names[position - returned]} (in place)"
    return f"output {position}" if returned > 1 else "output"


def changed_arguments(call: SavedCall, arguments: list[torch.Tensor]) -> set[int]:
    """Their storages' addresses. This is how writes are seen where none is traced."""
    pairs = zip(call.tensors, arguments, strict=True)
    changed = [tensor for saved, tensor in pairs if not torch.equal(saved.storage, _bytes_of(tensor).cpu())]
    return {tensor.untyped_storage().data_ptr() for tensor in changed}
