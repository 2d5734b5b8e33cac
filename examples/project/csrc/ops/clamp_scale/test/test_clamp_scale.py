import unittest

import example_ops  # noqa: F401
import torch


class ClampScaleTest(unittest.TestCase):
    def check(self, *shape):
        x = torch.randn(shape)
        result = torch.ops.npu.clamp_scale(x.npu(), -1.5, 2.0, 0.25).cpu()
        self.assertTrue(torch.allclose(result, x.clamp(-1.5, 2.0) * 0.25))

    def test_one_tile(self):
        self.check(512)

    def test_matrix(self):
        self.check(64, 768)

    def test_vocabulary(self):
        self.check(50257)

    def test_image(self):
        self.check(3, 299, 299)


if __name__ == "__main__":
    unittest.main()
