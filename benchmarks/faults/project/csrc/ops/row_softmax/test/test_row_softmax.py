import unittest

import torch
import torch_npu  # noqa: F401


class TestRowSoftmax(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(3)

    def compare(self, logits):
        probs = torch.ops.npu.row_softmax(logits.npu()).cpu()
        torch.testing.assert_close(probs, torch.softmax(logits, dim=-1), rtol=1e-4, atol=1e-7)

    def test_aligned(self):
        self.compare(torch.randn(64, 128))

    def test_vision_tokens(self):
        self.compare(torch.randn(3, 197, 197))

    def test_long_rows(self):
        self.compare(torch.randn(5, 3000))

    def test_low_temperature(self):
        self.compare(torch.randn(40, 256) / 0.03)


if __name__ == "__main__":
    unittest.main()
