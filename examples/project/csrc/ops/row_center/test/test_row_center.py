import example_ops  # noqa: F401
import pytest
import torch


@pytest.mark.parametrize("shape", [(1, 64), (16, 301), (100, 256), (240, 128), (7, 77, 512)], ids=str)
def test_row_center(shape):
    x = torch.randn(shape) + 3

    result = torch.ops.npu.row_center(x.npu()).cpu()

    torch.testing.assert_close(result, x - x.mean(dim=-1, keepdim=True), rtol=1e-4, atol=1e-5)
