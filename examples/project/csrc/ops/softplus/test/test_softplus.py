import example_ops  # noqa: F401
import pytest
import torch

THRESHOLD = {torch.float16: 2**-10, torch.float32: 2**-13}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=["fp32", "fp16"])
@pytest.mark.parametrize("shape", [(1000,), (16, 768), (5, 77, 513)], ids=str)
def test_softplus(shape, dtype):
    x = (torch.rand(shape, device="npu") * 12 - 6).to(dtype)

    result = torch.ops.npu.softplus(x).cpu().float()
    expected = torch.nn.functional.softplus(x.cpu().float())

    error = (result - expected).abs() / (expected.abs() + 1e-7)
    assert error.mean() < THRESHOLD[dtype]
    assert error.max() < 10 * THRESHOLD[dtype]
