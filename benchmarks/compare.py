"""`compare` against torch.testing.assert_close, on float16 files in which 1% of the elements are wrong.

Half of the others are one ULP off, as a device's are. Both sides get the same tolerance, and torch gets all cores.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.phases.analysis.compare import Reading, compare_files
from ascend_precision.phases.analysis.tiling import Lengths

SIZE, WIDTH = 1 << 26, 4096
RTOL, ATOL = 1e-3, 1e-5
ROUNDS = 5


def write_pair(folder: str, repeats: int) -> tuple[Path, Path]:
    generator = np.random.default_rng(0)
    expected = generator.standard_normal(SIZE, np.float32).astype(np.float16)
    actual = (expected.view(np.uint16) + generator.integers(0, 2, SIZE, np.uint16)).view(np.float16)
    actual[generator.choice(SIZE, SIZE // 100, replace=False)] += np.float16(1)
    paths = Path(folder, f"actual{repeats}.npy"), Path(folder, f"expected{repeats}.npy")
    for path, values in zip(paths, (actual, expected), strict=True):
        file = np.lib.format.open_memmap(path, "w+", np.float16, (repeats * SIZE // WIDTH, WIDTH))
        file.reshape(repeats, SIZE)[:] = values
        file.flush()
    return paths


def ours(paths: tuple[Path, Path], repeats: int) -> None:
    (figures,) = compare_files(*paths, Reading(), Tolerance(RTOL, ATOL), Lengths()).outputs
    assert figures.mismatches == repeats * (SIZE // 100)


def torchs(tensors: list[torch.Tensor]) -> None:
    try:
        torch.testing.assert_close(tensors[0], tensors[1], rtol=RTOL, atol=ATOL)
    except AssertionError:
        return
    raise RuntimeError("torch passed the wrong elements")


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def megabytes(work: Callable[[], None]) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        small, large = write_pair(folder, 1), write_pair(folder, 10)
        tensors = [torch.from_numpy(np.load(path)) for path in small]
        works = (lambda: torchs(tensors), lambda: ours(small, 1), lambda: ours(large, 10))
        reference, once, tenfold = np.min([[seconds(work) for work in works] for _ in range(ROUNDS)], axis=0)
        memory = [megabytes(work) for work in works[1:]]
    rows = [
        (f"times as fast as assert_close ({reference:.2f} s)", reference / once, reference / once >= 8),
        ("MB beyond the inputs", memory[0], memory[0] <= 128),
        ("time at ten times the size", tenfold / once, tenfold / once <= 12),
        ("MB at ten times the size", memory[1], memory[1] <= 128),
    ]
    for name, figure, is_met in rows:
        print(f"{name:<45}{figure:>7.1f}  {'met' if is_met else 'MISSED'}")
    return int(not all(is_met for _, _, is_met in rows))


if __name__ == "__main__":
    raise SystemExit(main())
