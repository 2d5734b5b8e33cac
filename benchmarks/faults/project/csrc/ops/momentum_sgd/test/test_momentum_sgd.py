import pytest
import torch
import torch_npu  # noqa: F401

LR, MOMENTUM, DECAY = 0.1, 0.9, 0.01


@pytest.mark.parametrize("size", [1000, 7001, 16384, 29453])
def test_one_step(size):
    torch.manual_seed(55)
    param, grad, velocity = torch.randn(size), torch.randn(size), torch.randn(size)
    new_param, new_velocity = torch.ops.npu.momentum_sgd(param.npu(), grad.npu(), velocity.npu(), LR, MOMENTUM, DECAY)
    ref_velocity = MOMENTUM * velocity + (grad + DECAY * param)
    torch.testing.assert_close(new_velocity.cpu(), ref_velocity)
    torch.testing.assert_close(new_param.cpu(), param - LR * ref_velocity)
