import pytest
import torch
import torch_npu  # noqa: F401

MAX_POSITIONS = 256


def tables(head_dim):
    frequency = 10000.0 ** (-torch.arange(0, head_dim, 2) / head_dim)
    angle = torch.outer(torch.arange(MAX_POSITIONS).float(), frequency)
    return angle.cos(), angle.sin()


def rotate(query, cos, sin):
    seq = query.shape[1]
    cos, sin = cos[:seq, None], sin[:seq, None]
    low, high = query.chunk(2, dim=-1)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=-1)


@pytest.mark.parametrize("shape", [(1, 16, 4, 64), (2, 48, 2, 128), (3, 59, 4, 32), (1, 50, 3, 72)])
def test_matches_reference(shape):
    torch.manual_seed(6)
    query = torch.randn(shape)
    cos, sin = tables(shape[-1])
    out = torch.ops.npu.rotary_half(query.npu(), cos.npu(), sin.npu())
    torch.testing.assert_close(out.cpu(), rotate(query, cos, sin), rtol=1e-5, atol=1e-5)
