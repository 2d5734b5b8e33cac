"""The emulator's speed and memory, against single-threaded eager PyTorch computing the same formula in float32.

Everything is measured in this one run. Exits 1 if a ratio misses its limit.
"""

import argparse
import contextlib
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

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

ROW, ROWS = 4096, 4096
SHADOW_LIMIT, GROWTH_LIMIT, MEMORY_ALLOWANCE = 20, 12, 256 << 20


@dataclass(frozen=True)
class Workload:
    operator: str
    dtype: torch.dtype
    inputs: int
    formula: Callable[..., torch.Tensor]
    limit: float


def gated_silu(x: torch.Tensor, gate: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(gate) * x


WORKLOADS = {
    "gated SiLU, float16": Workload("gated_silu", torch.float16, 2, gated_silu, 2),
    "gated SiLU, float32": Workload("gated_silu", torch.float32, 2, gated_silu, 2),
    "row softmax": Workload("row_softmax", torch.float32, 1, lambda x: x.softmax(-1), 2),
    "scalar loop": Workload("scalar_loop", torch.float32, 1, lambda x: x * 3, 10),
}
WORKLOADS_OF_950 = {
    "row softmax on registers": Workload("register_softmax", torch.float32, 1, lambda x: x.softmax(-1), 3)
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    tensor_bytes: int
    extra_bytes: int  # at the peak, beyond the inputs and the output


def fastest(work: Callable[[], object], runs: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(runs))


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def emulate(device: CpuDevice, workload: Workload, rows: int, shadows: bool) -> Cost:
    """Times what a test run adds to a call: the launch, reading its report, and the search for harmful schedules."""
    torch.manual_seed(0)
    sample = [torch.randn(ROWS // 8, ROW).to(workload.dtype) for _ in range(workload.inputs)]
    inputs = [tensor.repeat(8 * rows // ROWS, 1).npu() for tensor in sample]
    path, conditions = ("workloads", workload.operator), Conditions()
    unused = SavedCall(path, ((), {}))  # these kernels give no cause to repeat a call

    def call() -> torch.Tensor:
        with device.emulator.tracking() if shadows else contextlib.nullcontext():
            output = getattr(torch.ops.workloads, workload.operator)(*inputs)
        launches = device.take_launches()
        explore(device, unused, {0: output}, launches, conditions)
        assert not launches[0].hazards
        return output

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_bytes("VmRSS")
    output = call()
    extra = resident_bytes("VmHWM") - before - output.nbytes
    expected = workload.formula(*(tensor.float() for tensor in sample)).to(workload.dtype)
    torch.testing.assert_close(output.cpu()[-len(expected) :], expected)
    del output
    # Each timing covers the same number of elements, so that a busy machine disturbs both sizes alike.
    calls = 10 * ROWS // rows
    seconds = fastest(lambda: [call().numel() for _ in range(calls)], 2 if shadows else 5) / calls
    return Cost(seconds, (workload.inputs + 1) * inputs[0].nbytes, max(extra, 0))


def in_own_process(work: Callable[[], Cost]) -> Cost:
    """Measures in a new process, so that no measurement can use, unseen, the memory that another has freed."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writer, " ".join(map(str, vars(work()).values())).encode())
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as stream:
        seconds, tensors, extra = stream.read().split()
    os.wait()
    return Cost(float(seconds), int(tensors), int(extra))


def measure(device: CpuDevice, name: str, workload: Workload, large: bool) -> list[tuple[str, float, float, str]]:
    """Returns rows of what was measured, its ratio, its limit, and the raw figures."""
    floats = [torch.randn(ROWS, ROW) for _ in range(workload.inputs)]
    yardstick = fastest(lambda: [workload.formula(*floats).numel() for _ in range(10)], 3) / 10
    floats.clear()
    rows = []
    for shadows, label in ((False, name), (True, f"{name}, shadows")):

        def cost(size: int, shadows: bool = shadows) -> Cost:
            return in_own_process(lambda: emulate(device, workload, size, shadows))

        # In turns, so that a busy spell of the machine does not fall on one size alone.
        turns = [(cost(ROWS), cost(10 * ROWS) if large else None) for _ in range(2)]
        small = min((pair[0] for pair in turns), key=lambda run: run.seconds)
        times = f"{1000 * small.seconds:.0f} ms against {1000 * yardstick:.0f}"
        rows.append((f"{label}: time", small.seconds / yardstick, SHADOW_LIMIT if shadows else workload.limit, times))
        allowed = 2 * small.tensor_bytes + MEMORY_ALLOWANCE
        rows.append(
            ("  extra memory", small.extra_bytes / allowed, 1, f"{small.extra_bytes >> 20} of {allowed >> 20} MB")
        )
        if big := min((pair[1] for pair in turns if pair[1]), key=lambda run: run.seconds, default=None):
            totals = [run.tensor_bytes + run.extra_bytes for run in (big, small)]
            rows.append(("  time at 10 times", big.seconds / small.seconds, GROWTH_LIMIT, f"{big.seconds:.2f} s"))
            rows.append(
                ("  memory at 10 times", totals[0] / totals[1], GROWTH_LIMIT, f"{big.extra_bytes >> 20} MB extra")
            )
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for the emulator")
    parser.add_argument(
        "--quick", action="store_true", help="leave out the runs at ten times the size, which need 4 GB"
    )
    parser.add_argument("--only", default="", help="the workloads whose name holds this text")
    parser.add_argument("--registers", action="store_true", help="time Ascend 950's register API instead")
    options = parser.parse_args()
    workloads = WORKLOADS_OF_950 if options.registers else WORKLOADS
    torch.set_num_threads(1)
    with open_runtime(Progress()) as runtime:
        device = attach(runtime, "registers", "950") if options.registers else attach(runtime, "workloads")
        device.emulator.configure({"threads": options.threads})
        chosen = {name: workload for name, workload in workloads.items() if options.only in name}
        rows = [row for name, workload in chosen.items() for row in measure(device, name, workload, not options.quick)]
    table = Table("What", "Ratio", "Limit", "Figures", title=f"2^24 elements, {options.threads} threads")
    for what, ratio, limit, figures in rows:
        shown_limit = f"{limit:g} MISSED" if ratio > limit else f"{limit:g}"
        table.add_row(what, f"{ratio:.2f}", shown_limit, figures)
    Console(width=110).print(table)
    return int(any(ratio > limit for _, ratio, limit, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
