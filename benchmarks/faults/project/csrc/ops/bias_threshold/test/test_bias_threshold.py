import pytest
import torch
import torch_npu  # noqa: F401

SHAPES = [(32, 64), (128, 256), (77, 203), (2, 350, 136), (9, 5)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_bias_threshold(shape):
    torch.manual_seed(9)
    x = torch.randn(shape)
    bias = torch.randn(shape[-1])
    want = torch.where(x + bias > 0.25, x + bias, -1.0)
    got = torch.ops.npu.bias_threshold(x.npu(), bias.npu(), 0.25, -1.0).cpu()
    torch.testing.assert_close(got, want)
