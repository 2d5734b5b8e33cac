"""What `inspect` saw, and its JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.cores import block_index, is_cube_beside_vectors
from ...core.finding import Location
from ...core.inspection import HOST, Beside, Snapshot

_MOST_LISTED = 1 << 16  # elements of one value; --save writes them all
_MOST_RANGES = 256


@dataclass(frozen=True)
class Value:
    """One expression at one visit of a line."""

    location: Location
    name: str
    snapshot: Snapshot
    visits: int  # how often its core came to the line


def ranges_of(marks: np.ndarray) -> list[tuple[int, int]]:
    """Returns the first and last index of each run of true marks."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False))
    return [(int(first), int(end) - 1) for first, end in edges.reshape(-1, 2)]


def value_json(value: Value) -> dict[str, Any]:
    """Returns an entry of `values`."""
    snapshot = value.snapshot
    return {
        "file": value.location.file,
        "line": value.location.line,
        "core": None if snapshot.core == HOST else block_index(snapshot.core),
        "on_cube": is_cube_beside_vectors(snapshot.core),
        "visit": snapshot.visit,
        "visits": value.visits,
        "name": value.name,
        "dtype": snapshot.dtype,
        "place": snapshot.place,
        "shape": () if snapshot.place == "scalar" else snapshot.values.shape,
        "elements": snapshot.elements,
        "values": _numbers(snapshot.values),
        "poisoned": None if snapshot.poisoned is None else ranges_of(snapshot.poisoned)[:_MOST_RANGES],
        "reference": _beside_json(snapshot.reference),
        "candidates": [_beside_json(beside) for beside in snapshot.candidates],
        "found_at": _beside_json(snapshot.found_at),
    }


def _beside_json(beside: Beside | None) -> dict[str, Any] | None:
    if beside is None:
        return None
    return {
        "step": beside.step,
        "part_of": beside.part_of,
        "fit": beside.fit,
        "start": beside.start,
        "values": _numbers(beside.values),
        "differs": ranges_of(beside.differs)[:_MOST_RANGES],
    }


def _numbers(values: np.ndarray) -> list[float]:
    """Lists the first values. A float32 gets the fewest digits that tell it from its neighbours."""
    first = values.ravel()[:_MOST_LISTED]
    if first.dtype == np.float32:
        first = first.astype(str).astype(np.float64)
    return (first.astype(np.int64) if first.dtype == bool else first).tolist()
