"""Between torch's values and a captured case."""

import functools
from pathlib import Path
from typing import Any

import torch

from ...runner.capture import read_capture
from ..cases.calls import SavedCall, SavedTensor
from ..cases.tensors import as_array, leaves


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
