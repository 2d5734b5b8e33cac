"""Small helpers for tensors, and for the nested arguments that hold them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ....core.trace import Placement


def map_leaves(value: Any, kind: type | tuple[type, ...], function: Callable[[Any], Any]) -> Any:
    if isinstance(value, kind):
        return function(value)
    if type(value) is dict:
        return {key: map_leaves(item, kind, function) for key, item in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, torch.Size):
        return (list if isinstance(value, list) else tuple)([map_leaves(item, kind, function) for item in value])
    return value


def leaves(value: Any, kind: type | tuple[type, ...] = torch.Tensor) -> list[Any]:
    found: list[Any] = []
    map_leaves(value, kind, found.append)
    return found


def dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """Types narrower than float32, some of which numpy lacks, are widened exactly."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def placement_of(output: torch.Tensor) -> Placement | None:
    if not output.is_contiguous():
        return None
    base = output.untyped_storage().data_ptr()
    return Placement(base, output.data_ptr() - base, output.element_size(), output.numel())
