"""The Cube's speed on a 1024^3 product in float16, against single-threaded PyTorch in float32.

Everything is measured in this one run. Exits 1 if a ratio misses its limit.
"""

import argparse
import os
import sys

import torch
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.worker.device import CpuDevice
from ascend_precision.backends.cpu.worker.explore import explore
from ascend_precision.backends.worker.cases.calls import SavedCall
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import Conditions
from attaching import attach
from rich.console import Console
from rich.table import Table

from emulator import GROWTH_LIMIT, fastest

SIDE = 1024
LIMITS = {"basic_product": 5, "object_product": 3}
# Ten times the work, as m, n and k.
LARGER = {"m": (10 * SIDE, SIDE, SIDE), "k": (SIDE, SIDE, 10 * SIDE)}


def emulate(device: CpuDevice, operator: str, m: int, n: int, k: int) -> float:
    """Times what a test run adds to a call: the launch, reading its report, and the search for harmful schedules."""
    torch.manual_seed(0)
    a, b = torch.randn(m, k).half(), torch.randn(k, n).half()
    on_device = a.npu(), b.npu()
    unused = SavedCall(("products", operator), ((), {}))  # these kernels give no cause to repeat a call

    def call() -> torch.Tensor:
        output = getattr(torch.ops.products, operator)(*on_device)
        launches = device.take_launches()
        explore(device, unused, {0: output}, launches, Conditions())
        assert not launches[0].hazards
        return output

    torch.testing.assert_close(call().cpu().float(), a.float() @ b.float(), rtol=2e-3, atol=2e-3)
    calls = 10 * SIDE**3 // (m * n * k)
    return fastest(lambda: [call().numel() for _ in range(calls)], 5) / calls


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for the emulator")
    options = parser.parse_args()
    torch.set_num_threads(1)
    a, b = torch.randn(SIDE, SIDE), torch.randn(SIDE, SIDE)
    rows = []
    with open_runtime(Progress()) as runtime:
        device = attach(runtime, "products")
        device.emulator.configure({"threads": options.threads})
        for operator, limit in LIMITS.items():
            yardstick = fastest(lambda: [(a @ b).numel() for _ in range(10)], 5) / 10
            seconds = emulate(device, operator, SIDE, SIDE, SIDE)
            rows.append(
                (operator, seconds / yardstick, limit, f"{1000 * seconds:.0f} ms against {1000 * yardstick:.0f}")
            )
            for side, sizes in LARGER.items():
                longer = emulate(device, operator, *sizes)
                rows.append((f"  with 10 times the {side}", longer / seconds, GROWTH_LIMIT, f"{1000 * longer:.0f} ms"))
    table = Table("What", "Ratio", "Limit", "Figures", title=f"{SIDE}^3 in float16, {options.threads} threads")
    for what, ratio, limit, figures in rows:
        table.add_row(what, f"{ratio:.2f}", f"{limit:g} MISSED" if ratio > limit else f"{limit:g}", figures)
    Console(width=110).print(table)
    return int(any(ratio > limit for _, ratio, limit, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
