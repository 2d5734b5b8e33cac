"""Turns a saved call into a capture, the portable form of a case."""

import math
from typing import Any

import torch

from ....core.tolerance import Tolerance
from ...runner.capture import Capture
from .calls import SavedCall, SavedTensor
from .tensors import dtype_name


def to_capture(
    call: SavedCall,
    output: int | None,
    actual: torch.Tensor | None,
    expected: torch.Tensor | None,
    tolerance: Tolerance | None,
) -> Capture:
    data: list[bytes] = []
    numbers: dict[int, int] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, SavedTensor):
            if numbers.setdefault(id(value.storage), len(data)) == len(data):
                data.append(value.storage.numpy().tobytes())
            layout = {"shape": list(value.shape), "stride": list(value.stride), "offset": value.offset}
            return {"data": numbers[id(value.storage)], "dtype": value.info.dtype, "device": value.device, **layout}
        if isinstance(value, list | tuple):
            return list(map(encode, value))
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, torch.dtype):
            return {"dtype": str(value).removeprefix("torch.")}
        return {"device": value.type} if isinstance(value, torch.device) else value

    def dense(tensor: torch.Tensor | None) -> dict[str, Any] | None:
        if tensor is None:
            return None
        data.append(tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes())
        return {"data": len(data) - 1, "dtype": dtype_name(tensor), "shape": list(tensor.shape)}

    args, kwargs = encode(call.arguments[0]), {name: encode(value) for name, value in call.arguments[1].items()}
    return Capture(list(call.operator), args, kwargs, data, dense(actual), dense(expected), output, tolerance)
