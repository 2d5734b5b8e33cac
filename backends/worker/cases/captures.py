"""Converts between a saved call and a capture, the portable form of a case."""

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
    """Returns the capture of a call, and of the two sides of its test's comparison."""
    encoder = _Encoder()
    args, kwargs = call.arguments
    return Capture(
        call=list(call.operator),
        args=encoder.argument(args),
        kwargs={name: encoder.argument(value) for name, value in kwargs.items()},
        actual=encoder.dense(actual),
        expected=encoder.dense(expected),
        data=encoder.data,
        output=output,
        tolerance=tolerance,
    )


def from_capture(capture: Capture) -> tuple[SavedCall, torch.Tensor | None]:
    """Returns a capture's call, and the values that its test expected."""
    # torch refuses an empty buffer.
    storages = [torch.frombuffer(bytearray(raw or b"\0"), dtype=torch.uint8)[: len(raw)] for raw in capture.data]
    args = tuple(_decoded(value, storages) for value in capture.args)
    kwargs = {name: _decoded(value, storages) for name, value in capture.kwargs.items()}
    call = SavedCall(tuple(capture.call), (args, kwargs))
    entry = capture.expected
    if entry is None:
        return call, None
    return call, storages[entry["data"]].view(getattr(torch, entry["dtype"])).reshape(entry["shape"])


class _Encoder:
    """Turns values into JSON, and collects the bytes that it refers to."""

    def __init__(self) -> None:
        self.data: list[bytes] = []
        self._numbers: dict[int, int] = {}  # in `data`, by the id of a storage

    def argument(self, value: Any) -> Any:
        if isinstance(value, SavedTensor):
            return {
                "data": self._number_of(value.storage),
                "dtype": value.info.dtype,
                "device": value.device,
                "shape": list(value.shape),
                "stride": list(value.stride),
                "offset": value.offset,
                "fractals": value.is_in_fractals,
            }
        if isinstance(value, list | tuple):
            return [self.argument(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, torch.dtype):
            return {"dtype": str(value).removeprefix("torch.")}
        if isinstance(value, torch.device):
            return {"device": value.type}
        return value

    def dense(self, tensor: torch.Tensor | None) -> dict[str, Any] | None:
        """Stores a tensor's elements alone, in their order."""
        if tensor is None:
            return None
        self.data.append(tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes())
        return {"data": len(self.data) - 1, "dtype": dtype_name(tensor), "shape": list(tensor.shape)}

    def _number_of(self, storage: torch.Tensor) -> int:
        if id(storage) not in self._numbers:
            self._numbers[id(storage)] = len(self.data)
            self.data.append(storage.numpy().tobytes())
        return self._numbers[id(storage)]


def _decoded(value: Any, storages: list[torch.Tensor]) -> Any:
    """Undoes `_Encoder.argument`."""
    if isinstance(value, list):
        return [_decoded(item, storages) for item in value]
    if not isinstance(value, dict):
        return value
    if "data" in value:
        return SavedTensor(
            storage=storages[value["data"]],
            device=value["device"],
            dtype=getattr(torch, value["dtype"]),
            shape=tuple(value["shape"]),
            stride=tuple(value["stride"]),
            offset=value["offset"],
            is_in_fractals=value.get("fractals", False),
        )
    if "float" in value:
        return float(value["float"])
    if "dtype" in value:
        return getattr(torch, value["dtype"])
    return torch.device(value["device"])
