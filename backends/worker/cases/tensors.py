"""Small helpers for tensors, and for the nested arguments that hold them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ....core.trace import Placement


def map_leaves(value: Any, kind: type | tuple[type, ...], function: Callable[[Any], Any]) -> Any:
    """Returns a copy of nested lists, tuples and dictionaries, with `function` applied to each item of that type.

    A `torch.Size` is one item. Any other subclass of tuple comes back as a plain one.
    """
    if isinstance(value, kind):
        return function(value)
    if type(value) is dict:
        return {key: map_leaves(item, kind, function) for key, item in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, torch.Size):
        items = [map_leaves(item, kind, function) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def leaves(value: Any, kind: type | tuple[type, ...] = torch.Tensor) -> list[Any]:
    """Lists the items of that type, in the order in which `map_leaves` visits them."""
    found, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, kind):
            found.append(item)
        elif type(item) is dict:
            waiting += reversed(item.values())
        elif isinstance(item, list | tuple) and not isinstance(item, torch.Size):
            waiting += reversed(item)
    return found


def dtype_name(tensor: torch.Tensor) -> str:
    """Returns the name of a tensor's type, such as "float16"."""
    return str(tensor.dtype).removeprefix("torch.")


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """Returns a tensor's values on the CPU. Real types narrower than float32, which numpy may lack, are widened."""
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return tensor.numpy()


def placement_of(output: torch.Tensor) -> Placement | None:
    """Returns where a tensor lies in its allocation, or None if it is not contiguous."""
    if not output.is_contiguous():
        return None
    base = output.untyped_storage().data_ptr()
    return Placement(
        allocation=base, offset=output.data_ptr() - base, itemsize=output.element_size(), elements=output.numel()
    )


def memory_order(tensor: torch.Tensor) -> list[int]:
    """Lists a tensor's axes from the one with the largest stride to the one with the smallest."""
    return sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis))
