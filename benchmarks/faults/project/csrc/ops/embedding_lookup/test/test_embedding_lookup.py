import pytest
import torch
import torch_npu  # noqa: F401

CONFIGS = [
    (100, 64, (48,), torch.int32),
    (1000, 100, (4, 96), torch.int64),
    (50, 2500, (7,), torch.int32),
    (300, 72, (3, 67), torch.int32),
    (40, 2048, (2, 24), torch.int64),
]


@pytest.mark.parametrize(("vocab", "dim", "shape", "id_dtype"), CONFIGS)
def test_lookup(vocab, dim, shape, id_dtype):
    torch.manual_seed(5)
    weight = torch.randn(vocab, dim).half()
    ids = torch.randint(vocab, shape, dtype=id_dtype)
    got = torch.ops.npu.embedding_lookup(weight.npu(), ids.npu()).cpu()
    assert torch.equal(got, torch.nn.functional.embedding(ids, weight))
