import pytest
import torch
import torch_npu  # noqa: F401


@pytest.mark.parametrize(("columns", "dtype"), [(512, torch.float16), (333, torch.float32)])
def test_with_bias(columns, dtype):
    x, bias = torch.randn(2, 8, columns, dtype=dtype)
    y = torch.ops.demo.scale_shift(x.npu(), bias.npu(), 0.5, 3)
    torch.testing.assert_close(y.cpu(), x * 0.5 + 3 + bias, rtol=2e-3, atol=2e-3)


def test_strided_input_without_bias():
    x = torch.randn(64, 8)
    torch.testing.assert_close(torch.ops.demo.scale_shift(x.npu().t(), None, 2.0, -1).cpu(), x.t() * 2 - 1)


def test_a_type_that_is_not_listed_is_refused():
    with pytest.raises(RuntimeError, match="161002"):
        torch.ops.demo.scale_shift(torch.ones(256, dtype=torch.int32).npu(), None, 1.0, 0)
