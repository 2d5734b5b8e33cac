import pytest
import torch
import torch_npu  # noqa: F401


def golden(x):
    x = x.float()
    scale = x.abs().amax(dim=1).clamp_min(1e-12) / 127
    return torch.round(x / scale[:, None]).to(torch.int8), scale


@pytest.mark.parametrize(("rows", "cols"), [(1, 256), (96, 1024), (250, 301), (12, 4096), (800, 40)])
def test_quantize_rows(rows, cols):
    torch.manual_seed(10)
    x = (torch.randn(rows, cols) * (torch.rand(rows, 1) * 4 + 0.1)).half()
    q, scale = torch.ops.npu.quantize_rows(x.npu())
    golden_q, golden_scale = golden(x)
    torch.testing.assert_close(scale.cpu(), golden_scale, rtol=1e-5, atol=0)
    # A quotient next to a tie may round either way.
    torch.testing.assert_close(q.cpu(), golden_q, rtol=0, atol=1)
