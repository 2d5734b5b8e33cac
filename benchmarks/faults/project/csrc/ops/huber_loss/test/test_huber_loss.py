import pytest
import torch
import torch_npu  # noqa: F401

CASES = [
    ((4, 256), torch.float32),
    ((8, 4096), torch.float16),
    ((3, 17, 1001), torch.float32),
    ((40037,), torch.float16),
]


def check(x, target, delta):
    actual = torch.ops.npu.huber_loss(x.npu(), target.npu(), delta).cpu()
    expected = torch.nn.functional.huber_loss(x.float(), target.float(), reduction="none", delta=delta).to(x.dtype)
    torch.testing.assert_close(actual, expected, equal_nan=True)


@pytest.mark.parametrize(("shape", "dtype"), CASES, ids=str)
def test_random(shape, dtype):
    torch.manual_seed(0)
    check(torch.randn(shape).to(dtype), torch.randn(shape).to(dtype), 1.25)


def test_diverged_predictions():
    torch.manual_seed(1)
    x = torch.randn(2048)
    x[5::97] = float("inf")
    x[11::131] = -3e25
    x[17::211] = float("nan")
    check(x, torch.randn(2048), 0.5)
