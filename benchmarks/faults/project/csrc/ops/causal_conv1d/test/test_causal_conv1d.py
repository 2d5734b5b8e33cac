import pytest
import torch
import torch_npu  # noqa: F401

SHAPES = [(1, 2, 64), (1, 128, 128), (3, 70, 50), (4, 32, 256), (2, 23, 1100)]


def golden(x, weight):
    padded = torch.nn.functional.pad(x, (0, 0, 3, 0))
    return sum(padded[:, k : k + x.size(1)] * weight[k] for k in range(4))


class TestCausalConv1d:
    @pytest.mark.parametrize("batch,seq,dim", SHAPES)
    def test_forward(self, batch, seq, dim):
        torch.manual_seed(2024)
        x = torch.randn(batch, seq, dim)
        weight = torch.rand(4, dim) - 0.5
        y = torch.ops.npu.causal_conv1d(x.npu(), weight.npu())
        assert torch.allclose(y.cpu(), golden(x, weight), rtol=1e-5, atol=1e-5)
