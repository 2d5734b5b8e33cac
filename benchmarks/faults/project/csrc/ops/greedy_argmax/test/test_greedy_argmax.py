import torch
import torch_npu  # noqa: F401


def compare(logits):
    tokens = torch.ops.npu.greedy_argmax(logits.npu()).cpu()
    torch.testing.assert_close(tokens, logits.argmax(dim=1).int(), rtol=0, atol=0)


def logits_of(batch, vocab):
    torch.manual_seed(13)
    return torch.randn(batch, vocab) * 3


def test_single_chunk():
    compare(logits_of(3, 512))


def test_several_chunks():
    compare(logits_of(20, 6144))


def test_log_probabilities():
    compare(logits_of(11, 5003).log_softmax(dim=1))


def test_ties_take_the_first():
    compare(logits_of(7, 4500).clamp(max=6.0))
