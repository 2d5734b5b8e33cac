"""How long the commands take, as multiples of T: g++ compiling an empty file that includes torch/extension.h.

Everything is measured in this one run, in a cache of its own. Exits 1 if a ratio misses its limit. Needs Python 3.11.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from ascend_precision.backends.cpu.build.kernel_types import may_use_cube_cores
from ascend_precision.debugger.commands.verify import VerifyRequest
from ascend_precision.debugger.session import Session
from ascend_precision.debugger.target.options import Target
from rich.console import Console
from rich.table import Table

sys.path.append(str(Path(__file__).resolve().parent / "faults"))
from variants import Variant, variants

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
COMMAND = str(Path(sys.executable).with_name("ascend-precision"))
COLD_LIMIT, WARM_LIMIT, EDIT_LIMIT, FAULT_LIMIT, FINDING_LIMIT = 1.5, 0.2, 0.06, 0.25, 1.0
NEW_OPERATOR_LIMIT, REBUILD_LIMIT = 0.5, 0.1
_FAULTS, _SEED = 15, 0
_FINDING = "Provisional: "  # how a line of standard error begins that names one


class Timing(NamedTuple):
    seconds: float
    first_finding: float  # the report's, if none came earlier


class Row(NamedTuple):
    what: str
    seconds: float
    limit: float


def timed(command: list[str], statuses: tuple[int, ...] = (0,)) -> Timing:
    """Runs a command, and ends the benchmark unless it exits with one of these statuses."""
    started, first_finding, errors = time.perf_counter(), None, []
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or ():
                errors.append(line)
                if first_finding is None and line.startswith(_FINDING):
                    first_finding = time.perf_counter() - started
        seconds = time.perf_counter() - started
        if process.returncode not in statuses:
            output.seek(0)
            sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{output.read()}{''.join(errors)}")
    return Timing(seconds, first_finding or seconds)


def yardstick(folder: Path) -> float:
    import torch

    include = Path(torch.__file__).parent / "include"
    source = folder / "empty.cpp"
    source.write_text("#include <torch/extension.h>\n")
    folders = (include, include / "torch/csrc/api/include", sysconfig.get_path("include"))
    return timed(["g++", "-std=c++20", *(f"-I{path}" for path in folders), "-c", str(source), "-o", os.devnull]).seconds


def debug(operator: str, project: Path) -> Timing:
    return timed([COMMAND, "debug", operator, "--project", str(project)], statuses=(1,))


def save_an_edit(project: Path, operator: str) -> None:
    with (project / f"csrc/ops/{operator}/op_kernel/{operator}.cpp").open("a") as kernel:
        kernel.write(f"constexpr long long EDITED_{time.time_ns()} = 0;\n")


def rebuild(project: Path, operator: str) -> float:
    """Times the way from a saved edit to its library: `run` rebuilds, and `true` takes no time."""
    save_an_edit(project, operator)
    return timed([COMMAND, "run", "--project", str(project), "--op", operator, "--", "true"]).seconds


def verify_after_edit(session: Session, project: Path, operator: str) -> float:
    """Times `verify` of a kernel that has been mended and then edited. A pass has the most checks to make."""
    timed([COMMAND, "debug", operator, "--project", str(project), "--apply"])
    request = VerifyRequest(Target(operator, project))
    session.run(request)
    save_an_edit(project, operator)
    started = time.perf_counter()
    report = session.run(request)
    seconds = time.perf_counter() - started
    if report.status != "pass":
        sys.exit(f"verify {operator} is {report.status}: {report.reason or report.summary}")
    return seconds


def debug_fault(correct: Variant, faulty: Variant) -> Timing:
    """Times `debug` as after an edit: the operator has been built as it was, and the faulty version never has."""
    with tempfile.TemporaryDirectory() as before, tempfile.TemporaryDirectory() as after:
        correct.write(Path(before))
        timed([COMMAND, "verify", correct.operator, "--project", before])
        faulty.write(Path(after))
        return debug(faulty.operator, Path(after))


def debug_faults(count: int) -> list[Timing]:
    """Times a sample of the fault benchmark, which is the same in every run."""
    every = list(variants())
    correct = {variant.operator: variant for variant in every if variant.name == "correct"}
    faulty = [variant for variant in every if variant.group != "correct"]
    timings = []
    for variant in random.Random(_SEED).sample(faulty, min(count, len(faulty))):
        timings.append(debug_fault(correct[variant.operator], variant))
        print(f"{variant.label:55} {timings[-1].seconds:5.1f} s", file=sys.stderr)
    return timings


def uses_cube(project: Path, operator: str) -> bool:
    """Such a kernel is built twice, and the limits are for one build."""
    return may_use_cube_cores(path.read_bytes() for path in project.glob(f"csrc/ops/{operator}/op_kernel/*"))


def measure(folder: Path, faults: int) -> list[Row]:
    project = folder / "project"
    shutil.copytree(EXAMPLES / "project", project)
    cases = json.loads((EXAMPLES / "cases" / "index.json").read_text())
    cases = [case for case in cases if not uses_cube(project, case["operator"])]
    operators = [case["operator"] for case in cases]
    rows = [Row("first `demo`, empty cache", timed([COMMAND, "demo"]).seconds, COLD_LIMIT)]
    slowest = max(timed([COMMAND, "demo", case["name"]]).seconds for case in cases[1:])
    rows.append(Row("`demo` of an operator that was never built, slowest example", slowest, NEW_OPERATOR_LIMIT))
    timings = []
    for operator in operators:
        timings += [debug(operator, project), debug(operator, project)]
        rows.append(Row(f"warm `debug {operator}`", timings[-1].seconds, WARM_LIMIT))
    slowest = max(rebuild(project, operator) for operator in operators)
    rows.append(Row("rebuild after a kernel edit, slowest example", slowest, REBUILD_LIMIT))
    with Session() as session:
        slowest = max(verify_after_edit(session, project, operator) for operator in operators)
    rows.append(Row("`verify` after a kernel edit in a warm session, slowest example", slowest, EDIT_LIMIT))
    of_faults = debug_faults(faults)
    median = statistics.median(timing.seconds for timing in of_faults)
    rows.append(Row(f"`debug` of {len(of_faults)} seeded faults, median", median, FAULT_LIMIT))
    latest = max(timing.first_finding for timing in (*timings, *of_faults))
    return [*rows, Row("first finding of any `debug` above, latest", latest, FINDING_LIMIT)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=_FAULTS, help="the size of the sample of seeded faults")
    faults = max(1, parser.parse_args().faults)
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["ASCEND_PRECISION_CACHE"] = os.path.join(temporary, "cache")
        unit = yardstick(Path(temporary))
        rows = measure(Path(temporary), faults)
    table = Table("What", "Seconds", "Ratio to T", "Limit", title=f"T = {unit:.1f} s, on {os.cpu_count()} cores")
    for what, taken, limit in rows:
        shown_limit = f"{limit:g} MISSED" if taken > limit * unit else f"{limit:g}"
        table.add_row(what, f"{taken:.1f}", f"{taken / unit:.3f}", shown_limit)
    Console(width=110).print(table)
    return int(any(row.seconds > row.limit * unit for row in rows))


if __name__ == "__main__":
    sys.exit(main())
