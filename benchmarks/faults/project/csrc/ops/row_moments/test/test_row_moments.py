import unittest

import torch
import torch_npu  # noqa: F401


class RowMomentsTest(unittest.TestCase):
    def compare(self, rows, cols, centre=0.0):
        generator = torch.Generator().manual_seed(rows + cols)
        x = torch.randn(rows, cols, generator=generator) + centre
        mean, var = torch.ops.npu.row_moments(x.npu())
        want_var, want_mean = torch.var_mean(x.double(), dim=1, correction=0)
        torch.testing.assert_close(mean.cpu(), want_mean.float(), rtol=1e-4, atol=1e-5)
        torch.testing.assert_close(var.cpu(), want_var.float(), rtol=1e-4, atol=1e-5)

    def test_single_row(self):
        self.compare(1, 777)

    def test_many_short_rows(self):
        self.compare(500, 45)

    def test_long_rows(self):
        self.compare(7, 5003)

    def test_hidden_size(self):
        self.compare(12, 4096)

    def test_uncentred_data(self):
        self.compare(20, 2500, centre=300.0)
