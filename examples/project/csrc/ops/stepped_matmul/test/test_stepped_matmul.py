"""Run with: python test_stepped_matmul.py"""

import example_ops  # noqa: F401
import torch


def main():
    for m, n, k in ((64, 64, 128), (100, 72, 256), (96, 80, 328)):
        x, w = torch.randn(m, k).half(), torch.randn(n, k).half()
        result = torch.ops.npu.stepped_matmul(x.npu(), w.npu()).cpu()
        assert torch.allclose(result, x.float() @ w.float().T, rtol=1e-3, atol=1e-3), f"wrong for {m} x {n} x {k}"
        print(f"{m} x {n} x {k}: ok")


if __name__ == "__main__":
    main()
