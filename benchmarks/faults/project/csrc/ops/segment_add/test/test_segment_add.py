import unittest

import torch
import torch_npu  # noqa: F401


class SegmentAddCase(unittest.TestCase):
    def run_case(self, rows, width, segments, lowest_id=0):
        torch.manual_seed(8)
        data = torch.randn(rows, width)
        ids = torch.randint(lowest_id, segments, (rows,), dtype=torch.int32)
        kept = ids >= 0
        golden = torch.zeros(segments, width).index_add_(0, ids[kept].long(), data[kept])
        out = torch.ops.npu.segment_add(data.npu(), ids.npu(), segments)
        torch.testing.assert_close(out.cpu(), golden, rtol=1e-4, atol=1e-4)

    def test_even_split(self):
        self.run_case(192, 64, 10)

    def test_wide_rows(self):
        self.run_case(61, 1100, 7)

    def test_empty_segments(self):
        self.run_case(20, 512, 64)

    def test_padding_rows(self):
        self.run_case(515, 19, 33, lowest_id=-1)
