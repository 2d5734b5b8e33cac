import pytest
import torch
import torch_npu  # noqa: F401

RUNS = [(1024, 64), (9000, 256), (7013, 37), (5555, 1500)]


@pytest.mark.parametrize(("length", "bins"), RUNS)
def test_counts(length, bins):
    torch.manual_seed(89)
    values = torch.randint(-2, bins + 2, (length,), dtype=torch.int32)
    counts = torch.ops.npu.value_histogram(values.npu(), bins).cpu()
    inside = values[(values >= 0) & (values < bins)]
    torch.testing.assert_close(counts, torch.bincount(inside, minlength=bins).int())
