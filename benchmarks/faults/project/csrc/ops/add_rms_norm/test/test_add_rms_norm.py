import pytest
import torch
import torch_npu  # noqa: F401

EPSILON = 1e-6
SHAPES = [(4, 128), (96, 512), (3, 67, 333), (10, 4096)]


def reference(x, residual, gamma):
    total = x + residual
    value = total.float()
    normed = value * torch.rsqrt(value.pow(2).mean(-1, keepdim=True) + EPSILON)
    return (normed * gamma.float()).half(), total


def check(x, residual):
    gamma = (torch.rand(x.shape[-1]) + 0.5).half()
    y, total = torch.ops.npu.add_rms_norm(x.npu(), residual.npu(), gamma.npu(), EPSILON)
    expected_y, expected_total = reference(x, residual, gamma)
    torch.testing.assert_close(total.cpu(), expected_total, rtol=1e-3, atol=1e-5)
    torch.testing.assert_close(y.cpu(), expected_y, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_random(shape):
    torch.manual_seed(1)
    check(torch.randn(shape).half(), torch.randn(shape).half())


def test_padded_batch():
    torch.manual_seed(2)
    x, residual = torch.randn(2, 60, 256).half()
    x[50:] = 0
    residual[50:] = 0
    check(x, residual)
