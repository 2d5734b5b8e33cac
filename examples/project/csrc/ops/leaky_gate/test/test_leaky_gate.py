import example_ops  # noqa: F401
import pytest
import torch
import torch.nn.functional as F


@pytest.mark.parametrize("shape", [(777,), (32, 1024), (96, 1024), (3, 100, 1001)], ids=str)
def test_leaky_gate(shape):
    x, gate = torch.randn(shape), torch.rand(shape)

    result = torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.1)

    torch.testing.assert_close(result.cpu(), F.leaky_relu(x, 0.1) * gate)
