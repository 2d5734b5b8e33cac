import pytest
import torch
import torch_npu  # noqa: F401

TOLERANCE = {torch.float32: 2e-5, torch.bfloat16: 8e-3}


@pytest.mark.parametrize(
    ("shape", "dtype", "spread"),
    [
        ((16, 128), torch.float32, 1.0),
        ((37, 1003), torch.float32, 2.0),
        ((5, 7, 811), torch.bfloat16, 2.0),
        ((3001,), torch.float32, 50.0),
    ],
    ids=str,
)
def test_silu_grad(shape, dtype, spread):
    torch.manual_seed(21)
    x = (torch.randn(shape) * spread).to(dtype)
    dy = torch.randn(shape).to(dtype)
    want = torch.ops.aten.silu_backward(dy.double(), x.double()).to(dtype)
    got = torch.ops.npu.silu_grad(dy.npu(), x.npu()).cpu()
    torch.testing.assert_close(got, want, rtol=TOLERANCE[dtype], atol=TOLERANCE[dtype])
