import pytest
import torch
import torch_npu  # noqa: F401


@pytest.mark.parametrize(("n", "weight"), [(300, 0.5), (8192, 0.1), (70_001, 0.9), (190_500, 0.3)])
def test_lerp(n, weight):
    torch.manual_seed(n)
    start, end = torch.randn(n), torch.randn(n)
    out = torch.ops.npu.lerp_pingpong(start.npu(), end.npu(), weight).cpu()
    assert torch.allclose(out, torch.lerp(start, end, weight), rtol=1e-5, atol=1e-5)
