import pytest
import torch
import torch_npu  # noqa: F401

POOLS = [
    ((2, 64, 32), 2, 2, 0),
    ((3, 101, 48), 3, 2, 1),
    ((2, 75, 21), 5, 1, 2),
    ((1, 230, 150), 4, 3, 0),
]


@pytest.mark.parametrize(("shape", "window", "stride", "padding"), POOLS, ids=str)
def test_against_max_pool1d(shape, window, stride, padding):
    torch.manual_seed(144)
    x = torch.randn(shape).half()
    pooled = torch.ops.npu.max_pool_nlc(x.npu(), window, stride, padding).cpu()
    channels_first = torch.nn.functional.max_pool1d(x.float().transpose(1, 2), window, stride, padding)
    torch.testing.assert_close(pooled, channels_first.transpose(1, 2).half(), rtol=0, atol=0)
