"""A program's own check that lets NaN through."""

import pytest
import torch
from ascend_precision.backends.cpu.worker.unnoticed_nans import count_unnoticed_nans


def with_nans(dtype):
    return torch.arange(8, dtype=dtype).index_fill(0, torch.tensor([2, 5]), torch.nan)


def blind_check(expected):
    return lambda outputs: not ((outputs[0].view(expected.dtype) - expected).abs() > 0.1).any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_they_are_counted_in_the_type_that_the_check_reads(dtype):
    passes = blind_check(torch.arange(8, dtype=dtype))
    assert count_unnoticed_nans([with_nans(dtype).view(torch.uint8)], passes) == 2
    assert count_unnoticed_nans([torch.arange(8, dtype=dtype).view(torch.uint8)], passes) == 0


def test_a_nan_that_is_expected_is_right():
    expected = with_nans(torch.float32)
    assert count_unnoticed_nans([expected], blind_check(expected)) == 0
