"""Provenance and rounding shares, as JSON and as rows for the terminal."""

import itertools
from dataclasses import asdict
from typing import Any

from ...core.lineage import InputRange, Provenance, RoundingShare, Step
from ...phases.analysis.rounding_shares import describe_share

_MOST_STEPS = 12
_MOST_RANGES = 4
_MOST_SHARES = 5


def _entry(entry: Step | RoundingShare) -> dict[str, Any]:
    place = asdict(entry.site.location) if entry.site.location else {"file": None, "line": None}
    return place | {name: value for name, value in vars(entry).items() if name != "site"}


def provenance_json(provenance: Provenance) -> dict[str, Any]:
    return {
        "element": provenance.element,
        "steps": [_entry(step) for step in _by_call(provenance.steps)],
        "inputs": [asdict(entry) for entry in provenance.inputs],
        "from_host": provenance.from_host,
        "complete": provenance.complete,
    }


def shares_json(shares: list[RoundingShare]) -> list[dict[str, Any]]:
    return [_entry(share) for share in shares]


def _by_call(steps: list[Step]) -> list[Step]:
    """A high-level call is many instructions on one line."""
    return [list(group)[-1] for _, group in itertools.groupby(steps, lambda step: (step.site.location, step.api))]


def provenance_rows(provenance: Provenance) -> list[tuple[str, str]]:
    steps = [step for step in _by_call(provenance.steps) if step.site.location]
    rows = [
        (f"line {step.site.location.line}", f"{step.api}, core {step.core}, tile {step.tile}")
        for step in steps[-_MOST_STEPS:]
        if step.site.location
    ]
    if len(steps) > _MOST_STEPS:
        rows.insert(0, ("", f"{len(steps) - _MOST_STEPS} earlier steps; --json lists them all"))
    return [("inputs", describe_inputs(provenance)), *rows] if rows else [("", "No instruction wrote it.")]


def describe_inputs(provenance: Provenance) -> str:
    by_argument: dict[str, list[InputRange]] = {}
    for entry in provenance.inputs:
        by_argument.setdefault(entry.argument, []).append(entry)
    parts = []
    for argument, ranges in by_argument.items():
        shown = [f"{r.first}:{r.first + r.count}" if r.count > 1 else str(r.first) for r in ranges[:_MOST_RANGES]]
        more = f", and {len(ranges) - _MOST_RANGES} more" * (len(ranges) > _MOST_RANGES)
        parts.append(f"{argument}[{', '.join(shown)}{more}]")
    parts += ["a tensor that the host code made"] * provenance.from_host
    return ", ".join(parts) or "none of the arguments"


def share_rows(shares: list[RoundingShare]) -> list[tuple[str, str]]:
    return [
        (f"line {share.site.location.line}", describe_share(share))
        for share in shares[:_MOST_SHARES]
        if share.site.location and share.share >= 0.005
    ]
