"""A call that is too large is turned down with the way to run it."""

import pytest
import torch
from ascend_precision.backends.worker.size_limit import SizeLimit, TooLarge


@pytest.mark.parametrize(
    ("limit", "shape", "remedy"), [(200, (10, 10), "--max-elements 201 runs it"), (2**60, (2**50,), "smaller inputs")]
)
def test_all_inputs_count_against_the_limit_and_the_memory(monkeypatch, limit, shape, remedy):
    monkeypatch.setattr(SizeLimit, "most_elements", limit)
    SizeLimit.check([((200,), torch.float32)])
    with pytest.raises(TooLarge, match=remedy):
        SizeLimit.check([(shape, torch.float32), ((101,), torch.int8)])
