"""The emulator's time for scalar loops and short vector calls, against the same work in plain C++ at -O2.

Both sides get one thread, and are timed in turns by processor time. Exits 1 if a ratio misses its limit.
"""

import argparse
import ctypes
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.worker.device import CpuDevice
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import Conditions, Schedule
from attaching import WORKLOADS, attach
from rich.console import Console
from rich.table import Table

ROUNDS = 7
RUN = Schedule("random", 1, overtake=True, cache=True)  # that of the command `run`


@dataclass(frozen=True)
class Loop:
    name: str
    operator: str
    plain: str  # the function in plain.cpp
    shapes: tuple[tuple[int, ...], tuple[int, ...]]
    sizes: tuple[int, ...]  # that function's
    limit: float
    calls: int = 1  # in one timing
    schedule: Schedule | None = None
    auto_sync: bool = True


def product(name: str, operator: str, size: int, limit: float, **more: Any) -> Loop:
    return Loop(name, operator, "matrix_product", ((size, size), (size, size)), (size,), limit, **more)


def convolution(name: str, **more: Any) -> Loop:
    return Loop(name, "convolution", "convolution", ((32, 96, 96), (32, 32, 3, 3)), (32, 96, 3), 1.5, **more)


# The sizes are no powers of two, at which both sides would only wait for the processor's cache.
LOOPS = (
    product("matrix product", "matrix_product", 400, 1.5),
    product("matrix product, without auto-sync", "matrix_product", 400, 1.5, auto_sync=False),
    product("matrix product, under `run`", "matrix_product", 400, 1.5, schedule=RUN),
    convolution("convolution"),
    convolution("convolution, without auto-sync", auto_sync=False),
    convolution("convolution, under `run`", schedule=RUN),
    # These limits only guard against a step back.
    product("matrix product in UB", "product_in_ub", 120, 5, calls=20),
    product("short vector calls", "product_by_rows", 56, 40, calls=10),
    product("short vector calls, without auto-sync", "product_by_rows", 56, 40, calls=10, auto_sync=False),
)


def seconds(work: Callable[[], object], calls: int) -> float:
    started = time.thread_time()
    for _ in range(calls):
        work()
    return time.thread_time() - started


def measure(device: CpuDevice, plain: ctypes.CDLL, loop: Loop) -> tuple[float, float]:
    """Returns the seconds of the emulator, with the reading of its report, and those of plain C++."""
    inputs = [torch.randn(shape) for shape in loop.shapes]
    placed, expected = [tensor.npu() for tensor in inputs], torch.empty_like(inputs[0])
    sizes = torch.tensor(loop.sizes, dtype=torch.int32)
    pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (*inputs, expected, sizes)]
    device.configure(Conditions(loop.schedule))
    device.emulator.configure({"threads": 1, "auto_sync": loop.auto_sync})

    def emulate() -> torch.Tensor:
        output = getattr(torch.ops.loops, loop.operator)(*placed)
        assert not device.take_launches()[0].hazards
        return output

    works = emulate, lambda: getattr(plain, loop.plain)(*pointers)
    rounds = [[seconds(work, loop.calls) for work in works] for _ in range(ROUNDS)]
    torch.testing.assert_close(emulate().cpu(), expected)
    emulated, yardstick = map(min, zip(*rounds, strict=True))
    return emulated, yardstick


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the loops whose name holds this text")
    options = parser.parse_args()
    torch.manual_seed(0)
    with open_runtime(Progress()) as runtime:
        library = Path(runtime.scratch, "plain.so")
        flags = ["-O2", "-ffp-contract=off", "-shared", "-fPIC"]
        subprocess.run([*runtime.compiler.command, *flags, WORKLOADS / "plain.cpp", "-o", library], check=True)
        device, plain = attach(runtime, "loops"), ctypes.CDLL(str(library))
        rows = [(loop, *measure(device, plain, loop)) for loop in LOOPS if options.only in loop.name]
    table = Table("What", "Ratio", "Limit", "Figures")
    for loop, emulated, yardstick in rows:
        limit = f"{loop.limit:g} MISSED" if emulated > loop.limit * yardstick else f"{loop.limit:g}"
        figures = f"{1000 * emulated:.0f} ms against {1000 * yardstick:.0f}"
        table.add_row(loop.name, f"{emulated / yardstick:.2f}", limit, figures)
    Console(width=110).print(table)
    return int(any(emulated > loop.limit * yardstick for loop, emulated, yardstick in rows))


if __name__ == "__main__":
    sys.exit(main())
