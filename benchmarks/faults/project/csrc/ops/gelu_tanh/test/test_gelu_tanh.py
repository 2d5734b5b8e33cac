import pytest
import torch
import torch_npu  # noqa: F401

CASES = [
    ((1000,), torch.float32),
    ((48, 256), torch.float16),
    ((7, 11, 13), torch.float16),
    ((500_003,), torch.float32),
    ((601, 1031), torch.float16),
]
TOLERANCE = {torch.float16: (1e-3, 1e-5), torch.float32: (1e-5, 1e-6)}


@pytest.mark.parametrize(("shape", "dtype"), CASES)
def test_gelu_tanh(shape, dtype):
    torch.manual_seed(0)
    x = (torch.randn(shape) * 2).to(dtype)
    expected = torch.nn.functional.gelu(x.double(), approximate="tanh").to(dtype)
    actual = torch.ops.npu.gelu_tanh(x.npu()).cpu()
    rtol, atol = TOLERANCE[dtype]
    torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol)
