"""Run with: python test_squared_diff.py"""

import example_ops  # noqa: F401
import torch


def main():
    for size in (500, 16384, 200003):
        a, b = torch.randn(size, device="npu"), torch.randn(size, device="npu")
        result = torch.ops.npu.squared_diff(a, b).cpu()
        assert torch.allclose(result, (a.cpu() - b.cpu()).square()), f"wrong for {size} elements"
        print(f"{size} elements: ok")


if __name__ == "__main__":
    main()
