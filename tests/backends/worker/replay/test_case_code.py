"""A tensor that is written as Python comes back with the same values and layout."""

import base64
import zlib

import pytest
import torch
from ascend_precision.backends.worker.cases.calls import SavedCall
from ascend_precision.backends.worker.replay.case_code import TensorWriter

TENSORS = {
    "listed": torch.tensor([[1.5, float("nan")], [float("-inf"), 0.1]]),
    "scalar": torch.tensor(3),
    "empty": torch.ones(0, 4),
    "constant": torch.full((100,), 0.1, dtype=torch.bfloat16),
    "stored": torch.arange(100, dtype=torch.float16),
    "strided": torch.arange(100.0).reshape(10, 10)[1:, ::3].t(),
}


@pytest.mark.parametrize("name", TENSORS)
def test_written_tensors_are_exact(name):
    writer = TensorWriter()

    def stored(key, dtype, shape):
        return torch.frombuffer(bytearray(zlib.decompress(base64.b64decode(writer.data[key]))), dtype=dtype).view(shape)

    (saved,) = SavedCall.of(("aten", "neg"), (TENSORS[name],), {}).tensors
    again = eval(writer.tensor(saved, is_drawn=False), {"torch": torch, "stored": stored})
    torch.testing.assert_close(again, TENSORS[name], rtol=0, atol=0, equal_nan=True, check_stride=True)
    assert bool(writer.data) == (name in ("stored", "strided"))
