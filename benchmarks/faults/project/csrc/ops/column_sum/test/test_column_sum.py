import pytest
import torch
import torch_npu  # noqa: F401


@pytest.mark.parametrize(
    ("rows", "cols", "transposed"),
    [(64, 512, False), (101, 777, False), (1, 9, False), (6, 30522, False), (300, 70, True)],
)
def test_column_sum(rows, cols, transposed):
    torch.manual_seed(rows)
    matrix = torch.randn(rows, cols)
    on_device = matrix.npu()
    if transposed:
        matrix, on_device = matrix.t(), on_device.t()
    sums = torch.ops.npu.column_sum(on_device)
    assert torch.allclose(sums.cpu(), matrix.sum(dim=0), rtol=1e-4, atol=1e-4)
