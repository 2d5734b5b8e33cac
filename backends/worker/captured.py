"""Between torch's values and a captured case."""

import functools
import math
from pathlib import Path
from typing import Any

import torch

from ...core.tolerance import Tolerance
from ..runner.capture import Capture, read_capture
from .calls import SavedCall, SavedTensor, as_array, dtype_name, leaves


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


def replay(path: str) -> None:
    """The body of the test that stands for a captured case."""
    capture = read_capture(Path(path))
    storages = [torch.frombuffer(bytearray(raw or b"\0"), dtype=torch.uint8)[: len(raw)] for raw in capture.data]

    def decode(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(decode, value))
        if not isinstance(value, dict):
            return value
        if "data" in value:
            layout = tuple(value["shape"]), tuple(value["stride"]), value["offset"]
            return SavedTensor(storages[value["data"]], value["device"], getattr(torch, value["dtype"]), *layout)
        if "float" in value:
            return float(value["float"])
        return getattr(torch, value["dtype"]) if "dtype" in value else torch.device(value["device"])

    arguments = tuple(decode(capture.args)), {name: decode(value) for name, value in capture.kwargs.items()}
    args, kwargs = SavedCall(tuple(capture.call), arguments).restore()
    tensors = leaves(functools.reduce(getattr, capture.call, torch.ops)(*args, **kwargs)) + leaves((args, kwargs))  # type: ignore[operator]
    if capture.output is None or capture.expected is None or (bounds := capture.tolerance) is None:
        return
    actual, entry = tensors[capture.output].cpu(), capture.expected
    expected = storages[entry["data"]].view(getattr(torch, entry["dtype"])).reshape(entry["shape"])
    actual = actual.reshape(expected.shape)
    torch.testing.assert_close(actual, expected, rtol=bounds.rtol, atol=bounds.atol, equal_nan=True, check_dtype=False)
    assert not bounds.mismatches(as_array(actual), as_array(expected)).any(), "the mean error is too large"
