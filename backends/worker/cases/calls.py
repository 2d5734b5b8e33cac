"""A call of the operator, saved so that it can be made again on untouched arguments.

A *position* numbers the tensors of a call: first those that it returns, then those among its arguments. An output is
any of them that the operator produced or wrote.
"""

import enum
import functools
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ....core.case import TensorInfo
from ....core.operator import SCENE
from .tensors import dtype_name, leaves, map_leaves

Arguments = tuple[tuple[Any, ...], dict[str, Any]]  # positional, and by keyword

FRACTAL_NZ = 29  # torch_npu's number for that format


@dataclass
class SavedTensor:
    """A tensor with all of its storage, so that strides, offsets and aliasing between arguments survive."""

    storage: torch.Tensor  # bytes on the CPU; the same object for all the tensors that shared it
    device: str
    dtype: torch.dtype
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int
    is_in_fractals: bool = False  # on its device. The saved bytes are in the order of its strides all the same.

    @property
    def info(self) -> TensorInfo:
        view = self.view_of(self.storage)
        return TensorInfo(self.shape, dtype_name(view), view.is_contiguous())

    def view_of(self, storage: torch.Tensor) -> torch.Tensor:
        """Returns this tensor as a view of those bytes."""
        view: Any = torch.empty(0, dtype=self.dtype, device=storage.device)
        view = view.set_(storage.untyped_storage(), self.offset, self.shape, self.stride)
        if self.is_in_fractals and view.device.type == "npu":
            return sys.modules["torch_npu"].npu_format_cast(view, FRACTAL_NZ)
        return view


class _TensorParameter(NamedTuple):
    """Where the operator's schema has a tensor argument."""

    declaration: Any  # None if the schema has no such parameter
    place_in_list: int | None  # None unless the parameter is a list


@dataclass
class SavedCall:
    """An operator, and its arguments with a `SavedTensor` for each tensor."""

    operator: tuple[str, ...]  # attribute names below torch.ops
    arguments: Arguments

    @staticmethod
    def of(operator: tuple[str, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> "SavedCall":
        """Saves a call that is about to be made."""
        storages: dict[int, torch.Tensor] = {}

        def save(tensor: torch.Tensor) -> SavedTensor:
            address = _storage_address(tensor)
            if address not in storages:
                storages[address] = _storage_bytes(tensor).to("cpu", copy=True)
            return SavedTensor(
                storage=storages[address],
                device=tensor.device.type,
                dtype=tensor.dtype,
                shape=tuple(tensor.shape),
                stride=tensor.stride(),
                offset=int(tensor.storage_offset()),
                is_in_fractals=_is_in_fractals(tensor),
            )

        # An enumeration that the test defines could not be unpickled elsewhere.
        plain = map_leaves((args, kwargs), enum.Enum, lambda member: member.value)
        return SavedCall(operator, map_leaves(plain, torch.Tensor, save))

    @property
    def tensors(self) -> list[SavedTensor]:
        return leaves(self.arguments, SavedTensor)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(saved.info for saved in self.tensors)

    @property
    def input_bytes(self) -> int:
        """The size of the storages of all tensor arguments."""
        return sum(saved.storage.numel() for saved in self.tensors)

    def restore(self, device: str | None = None) -> Arguments:
        """Returns fresh arguments, with every tensor on this device or else on its own."""
        storages: dict[int, torch.Tensor] = {}

        def restore(saved: SavedTensor) -> torch.Tensor:
            if id(saved.storage) not in storages:
                storages[id(saved.storage)] = saved.storage.to(device or saved.device, copy=True)
            return saved.view_of(storages[id(saved.storage)])

        return map_leaves(self.arguments, SavedTensor, restore)

    def cpu_tensors(self) -> list[torch.Tensor]:
        """Returns fresh copies of the tensor arguments, on the CPU."""
        return leaves(self.restore("cpu"))

    def invoke(self) -> list[torch.Tensor]:
        """Makes the call on fresh arguments, and returns its tensors by position."""
        args, kwargs = self.restore()
        return leaves(self.function(*args, **kwargs)) + leaves((args, kwargs))

    @property
    def function(self) -> Any:
        return functools.reduce(getattr, self.operator, torch.ops)

    @property
    def parameter_names(self) -> list[str]:
        """The names of the schema's parameters, and made-up ones for any further arguments."""
        names = list(self._declarations())
        args, _ = self.arguments
        return names + [f"argument{number}" for number in range(len(names), len(args))]

    @property
    def outline(self) -> tuple[TensorInfo | float | None, ...]:
        """The arguments as `Case.arguments` has them, with the schema's defaults filled in."""
        declarations = self._declarations()
        args, kwargs = self.arguments
        given = dict(zip(declarations, args, strict=False)) | kwargs
        outline: list[TensorInfo | float | None] = []
        for name, declaration in declarations.items():
            value = given.get(name, declaration.default_value)
            if isinstance(value, SavedTensor):
                outline.append(value.info)
            elif isinstance(value, int | float):
                outline.append(value)
            else:
                outline.append(None)
        return tuple(outline)

    @property
    def names(self) -> list[str]:
        """A name for each tensor argument, such as `x` or `weights[2]`. A scene's call brings its own."""
        if self.operator[1:2] == (SCENE,):
            return list(self.arguments[0][1])
        names = []
        for number, (declaration, place) in enumerate(self._tensor_parameters()):
            name = declaration.name if declaration else f"tensor {number}"
            names.append(name if place is None else f"{name}[{place}]")
        return names

    @property
    def mutable(self) -> list[bool]:
        """For each tensor argument, whether the schema lets the operator write it."""
        return [_is_mutable(parameter.declaration) for parameter in self._tensor_parameters()]

    def _declarations(self) -> dict[str, Any]:
        """Returns the parameters of the operator's schema by name. Of several overloads, the first counts."""
        overload = self.function
        if not isinstance(overload, torch._ops.OpOverload):
            overload = getattr(overload, overload.overloads()[0])
        return {declaration.name: declaration for declaration in overload._schema.arguments}

    def _tensor_parameters(self) -> list[_TensorParameter]:
        declarations = self._declarations()
        args, kwargs = self.arguments
        found = []
        for name, value in (*zip(self.parameter_names, args, strict=False), *kwargs.items()):
            if isinstance(value, SavedTensor):
                found.append(_TensorParameter(declarations.get(name), None))
            else:
                count = len(leaves(value, SavedTensor))
                found += [_TensorParameter(declarations.get(name), place) for place in range(count)]
        return found


def output_positions(tensors: list[torch.Tensor], returned: int, written: set[int], mutable: list[bool]) -> list[int]:
    """Lists the positions of a call's outputs: the returned tensors, and the arguments that were or may be written.

    `written` has the addresses of storages.
    """
    positions = list(range(returned))
    for number, argument in enumerate(tensors[returned:]):
        if mutable[number] or _storage_address(argument) in written:
            positions.append(returned + number)
    return positions


def output_name(call: SavedCall, returned: int, position: int) -> str:
    """Returns the name by which reports and their JSON know the output at this position."""
    if position >= returned:
        return f"{call.names[position - returned]} (in place)"
    return f"output {position}" if returned > 1 else "output"


def changed_arguments(call: SavedCall, arguments: list[torch.Tensor]) -> set[int]:
    """Returns the addresses of the storages that differ from the saved ones. This shows writes that no trace does."""
    return {
        _storage_address(tensor)
        for saved, tensor in zip(call.tensors, arguments, strict=True)
        if not torch.equal(saved.storage, _storage_bytes(tensor).cpu())
    }


def _is_mutable(declaration: Any) -> bool:
    return declaration is not None and declaration.alias_info is not None and declaration.alias_info.is_write


def _is_in_fractals(tensor: torch.Tensor) -> bool:
    return tensor.device.type == "npu" and sys.modules["torch_npu"].get_npu_format(tensor) == FRACTAL_NZ


def _storage_address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _storage_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
