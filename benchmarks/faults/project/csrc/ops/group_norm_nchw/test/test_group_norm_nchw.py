import pytest
import torch
import torch_npu  # noqa: F401

EPS = 1e-5
CONFIGS = [
    ((2, 8, 8, 8), 4, 0.0),
    ((1, 6, 47, 53), 3, 0.0),
    ((11, 10, 5, 7), 5, 1.0),
    ((2, 4, 30, 30), 2, 200.0),
]


class TestGroupNormNchw:
    @pytest.mark.parametrize(("shape", "groups", "level"), CONFIGS, ids=str)
    def test_forward(self, shape, groups, level):
        torch.manual_seed(3)
        x = torch.randn(shape) + level
        weight = torch.rand(shape[1]) + 0.5
        bias = torch.randn(shape[1])
        golden = torch.nn.functional.group_norm(x.double(), groups, weight.double(), bias.double(), EPS).float()
        result = torch.ops.npu.group_norm_nchw(x.npu(), groups, weight.npu(), bias.npu(), EPS)
        torch.testing.assert_close(result.cpu(), golden, rtol=2e-4, atol=2e-4)
