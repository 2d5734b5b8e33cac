"""Results as JSON Lines: what a batch leaves behind, and its record of progress until then."""

import json
from collections.abc import Iterable
from pathlib import Path

from ..report.batch import OperatorResult

_FORMAT = 1
_FIELDS = ("operator", "place", "key", "seconds", "report")


def as_lines(results: Iterable[OperatorResult]) -> bytes:
    """Returns a line for each result."""
    entries = (
        {"format": _FORMAT, "status": result.status} | {name: getattr(result, name) for name in _FIELDS}
        for result in results
    )
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def read_lines(path: Path) -> list[OperatorResult]:
    """Returns the results in a file, if it exists. A line that an interruption cut short is passed over."""
    if not path.exists():
        return []
    results = []
    for line in path.read_bytes().splitlines():
        try:
            entry = json.loads(line)
            if entry["format"] == _FORMAT:
                results.append(OperatorResult(**{name: entry[name] for name in _FIELDS}))
        except (ValueError, KeyError, TypeError):
            continue
    return results
