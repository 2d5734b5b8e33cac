import pytest
import torch
import torch_npu  # noqa: F401

VIEWS = {"whole": lambda t: t, "slice": lambda t: t[:, 64:256], "transposed": lambda t: t.t()}


@pytest.mark.parametrize(
    "rows, cols, picks, view",
    [
        (80, 128, 64, "whole"),
        (131, 101, 13, "whole"),
        (45, 1500, 1777, "whole"),
        (10, 18000, 50, "slice"),
        (96, 57, 30, "transposed"),
    ],
)
def test_take_columns(rows, cols, picks, view):
    torch.manual_seed(7)
    base = torch.randn(rows, cols)
    table = VIEWS[view](base)
    index = torch.randint(table.size(1), (picks,), dtype=torch.int32)

    got = torch.ops.npu.take_columns(VIEWS[view](base.npu()), index.npu())

    assert torch.equal(got.cpu(), table.index_select(1, index))
