"""Runs `debug` on correct and faulty operators, and scores what it detects, locates and repairs.

Exits 1 if a figure misses its target. Needs Python 3.11.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from variants import PROJECT, Variant, folder_of, replaced, specifications, variants

sys.path.append(str(Path(__file__).resolve().parent.parent))
from turnaround import COMMAND, FAULT_LIMIT, yardstick

SCORES = ("detected", "top-1", "top-3", "repaired", "restored", "wrong patch", "false alarm")
UNWANTED = SCORES[-2:]
# The least share, by group and whether it is held out (None: either).
TARGETS = {
    ("mutation", True): {"detected": 1.0, "top-1": 0.8, "top-3": 0.9, "repaired": 0.7},
    ("designed", None): {"top-3": 0.7},
}
Row = dict[str, Any]


def _run(command: str, project: Path, *words: str) -> tuple[int, dict[str, Any]]:
    done = subprocess.run([command, *words, "--project", project, "--json"], capture_output=True, check=False)
    return done.returncode, json.loads(done.stdout)


def _tokens(project: Path, operator: str) -> dict[str, str]:
    return {p.name: "".join(p.read_text().split()) for p in folder_of(operator, project).glob("op_*/*")}


def _restores(project: Path, operator: str, patch: str) -> bool:
    subprocess.run(["patch", "-p1", "--quiet"], input=patch.encode(), cwd=project, check=True)
    return _tokens(project, operator) == _tokens(PROJECT, operator)


def _passes_other_sizes(command: str, project: Path, operator: str) -> bool:
    wider = specifications()[operator]["wider"]
    test = folder_of(operator, project) / wider["file"]
    test.write_text(replaced(test.read_text(), wider))
    return _run(command, project, "verify", operator)[0] == 0


def score(command: str, variant: Variant) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        variant.write(project := Path(folder))
        started = time.perf_counter()
        status, report = _run(command, project, "debug", variant.operator)
        row: Row = {"label": variant.label, "group": variant.group, "kind": variant.kind, "report": report}
        row |= {"seconds": time.perf_counter() - started, "held out": specifications()[variant.operator]["held_out"]}
        if variant.group == "correct":
            return row | {"false alarm": status != 0}
        prefix = f"csrc/ops/{variant.operator}/"
        hits = [(f["file"].removeprefix(prefix), f["line"]) in variant.blamed for f in report["findings"]]
        is_offered = report["verification"] in ("verified", "existing-tests-only")
        restores = is_offered and _restores(project, variant.operator, report["patch"])
        holds = restores or (is_offered and _passes_other_sizes(command, project, variant.operator))
        fails = status == 1
        return row | {
            "detected": fails,
            "top-1": fails and any(hits[:1]),
            "top-3": fails and any(hits[:3]),
            "repaired": holds,
            "restored": restores,
            "wrong patch": is_offered and not holds,
        }


def _table(rows: list[Row]) -> Table:
    table = Table("Faults", "Set or kind", "Count", *SCORES, "Median s")
    for group in ("mutation", "designed", "several", "correct"):
        own = [row for row in rows if row["group"] == group]
        parts = {"held out": [r for r in own if r["held out"]], "development": [r for r in own if not r["held out"]]}
        parts |= {kind: [row for row in own if row["kind"] == kind] for kind in sorted({row["kind"] for row in own})}
        for name, part in parts.items():
            if not part:
                continue
            counts = [str(sum(row[score] for row in part)) if score in part[0] else "" for score in SCORES]
            table.add_row(group, name, str(len(part)), *counts, f"{statistics.median(r['seconds'] for r in part):.1f}")
        table.add_section()
    return table


def _misses(rows: list[Row], unit: float) -> list[str]:
    misses = [f"false alarm on {row['label']}" for row in rows if row.get("false alarm")]
    for (group, held_out), targets in TARGETS.items():
        part = [row for row in rows if row["group"] == group and held_out in (None, row["held out"])]
        misses += [
            f"{name} of {group}" for name, least in targets.items() if sum(r[name] for r in part) < least * len(part)
        ]
    median = statistics.median(row["seconds"] for row in rows if row["group"] != "correct")
    print(f"The median `debug` of a fault takes {median:.1f} s, which is {median / unit:.2f} T (T = {unit:.1f} s).")
    if median > FAULT_LIMIT * unit:
        misses.append("the median time")
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for OPERATOR/NAME")
    parser.add_argument("--set", choices=("development", "held-out"), help="[default: both]")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--log", type=Path, help="JSON Lines with every report; variants already in it are not rerun")
    parser.add_argument("--write", type=Path, help="lay the variants out here, and stop")
    parser.add_argument("--command", default=COMMAND)
    given = parser.parse_args()
    sets = {name: "held-out" if spec["held_out"] else "development" for name, spec in specifications().items()}
    chosen = [v for v in variants() if re.search(given.only, v.label) and given.set in (None, sets[v.operator])]
    if given.write:
        for variant in chosen:
            variant.write(given.write / variant.label)
        return 0
    logged = given.log.read_text().splitlines() if given.log and given.log.exists() else []
    known = {row["label"]: row for row in map(json.loads, logged)}

    def scored(variant: Variant) -> Row:
        if variant.label in known:
            return known[variant.label]
        row = score(given.command, variant)
        missed = [name for name in SCORES if row.get(name) is (name in UNWANTED) and name != "restored"]
        verification = row["report"]["verification"]
        print(f"{variant.label:55} {row['seconds']:4.0f} s  {verification:20} {', '.join(missed)}", flush=True)
        if given.log:
            with given.log.open("a") as log:
                log.write(json.dumps(row) + "\n")
        return row

    with ThreadPoolExecutor(given.jobs) as pool:
        rows = list(pool.map(scored, chosen))
    Console(width=140).print(_table(rows))
    if given.only:
        return 0
    with tempfile.TemporaryDirectory() as folder:
        misses = _misses(rows, yardstick(Path(folder)))
    print("".join(f"Missed: {miss}\n" for miss in misses), end="")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
