"""How long the commands take, as multiples of T: g++ compiling an empty file that includes torch/extension.h.

Everything is measured in this one run, in a cache of its own. Exits 1 if a ratio misses its limit.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
COMMAND = str(Path(sys.executable).with_name("ascend-precision"))
COLD_LIMIT, WARM_LIMIT, EDIT_LIMIT = 3.0, 0.5, 0.1


def seconds(command: list[str], expected_status: int = 0) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != expected_status:
        sys.exit(f"{' '.join(command)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started


def yardstick(folder: Path) -> float:
    import torch

    include = Path(torch.__file__).parent / "include"
    source = folder / "empty.cpp"
    source.write_text("#include <torch/extension.h>\n")
    folders = (include, include / "torch/csrc/api/include", sysconfig.get_path("include"))
    return seconds(["g++", "-std=c++20", *(f"-I{path}" for path in folders), "-c", str(source), "-o", os.devnull])


def rebuild(project: Path, operator: str) -> float:
    """Times the way from a saved edit to its library: `run` rebuilds, and `true` takes no time."""
    with (project / f"csrc/ops/{operator}/op_kernel/{operator}.cpp").open("a") as kernel:
        kernel.write(f"constexpr long long EDITED = {time.time_ns()};\n")
    return seconds([COMMAND, "run", "--project", str(project), "--op", operator, "--", "true"])


def measure(folder: Path) -> list[tuple[str, float, float]]:
    project = folder / "project"
    shutil.copytree(EXAMPLES / "project", project)
    cases = json.loads((EXAMPLES / "cases" / "index.json").read_text())
    rows = [("first `demo`, empty cache", seconds([COMMAND, "demo"]), COLD_LIMIT)]
    for case in cases[1:]:
        rows.append(
            (f"`demo {case['name']}`, operator never built", seconds([COMMAND, "demo", case["name"]]), WARM_LIMIT)
        )
    for case in cases:
        rows.append((f"`demo {case['name']}` again", seconds([COMMAND, "demo", case["name"]]), WARM_LIMIT))
    for case in cases:
        command = [COMMAND, "debug", case["operator"], "--project", str(project)]
        rows.append((f"`debug {case['operator']}`", seconds(command, expected_status=1), WARM_LIMIT))
    slowest = max(rebuild(project, case["operator"]) for case in cases)
    return [*rows, ("rebuild after a kernel edit, slowest example", slowest, EDIT_LIMIT)]


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["ASCEND_PRECISION_CACHE"] = os.path.join(temporary, "cache")
        unit = yardstick(Path(temporary))
        rows = measure(Path(temporary))
    table = Table("What", "Seconds", "Ratio to T", "Limit", title=f"T = {unit:.1f} s, on {os.cpu_count()} cores")
    for what, taken, limit in rows:
        shown_limit = f"{limit:g} MISSED" if taken > limit * unit else f"{limit:g}"
        table.add_row(what, f"{taken:.1f}", f"{taken / unit:.2f}", shown_limit)
    Console(width=110).print(table)
    return int(any(taken > limit * unit for _, taken, limit in rows))


if __name__ == "__main__":
    sys.exit(main())
