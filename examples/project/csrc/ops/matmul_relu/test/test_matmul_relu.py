"""Run with: python test_matmul_relu.py"""

import example_ops  # noqa: F401
import torch


def main():
    for m in (10, 700, 2500):
        x, w = torch.randn(m, 64).half(), torch.randn(64, 64).half()
        result = torch.ops.npu.matmul_relu(x.npu(), w.npu()).cpu()
        assert torch.allclose(result, (x.float() @ w.float().T).relu(), rtol=1e-3, atol=1e-3), f"wrong for {m} rows"
        print(f"{m} rows: ok")


if __name__ == "__main__":
    main()
