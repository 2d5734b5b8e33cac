import pytest
import torch
import torch_npu  # noqa: F401

SHAPES = [(1, 16, 16, 64), (2, 41, 37, 3), (1, 35, 37, 75), (3, 29, 31, 16)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_matches_broadcast(shape):
    gen = torch.Generator().manual_seed(5)
    x = torch.randn(shape, generator=gen)
    scale = torch.rand(shape[-1], generator=gen) + 0.5
    shift = torch.randn(shape[-1], generator=gen)
    y = torch.ops.npu.channel_affine(x.npu(), scale.npu(), shift.npu())
    torch.testing.assert_close(y.cpu(), x * scale + shift, rtol=1e-5, atol=1e-5)
