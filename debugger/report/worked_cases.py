"""The worked cases that ship with the package. A write-up is read only when it is asked for or matches."""

import difflib
import json
from collections.abc import Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ... import examples
from ...core.errors import NotChecked

_FOLDER = Path(examples.__file__).parent
PROJECT = _FOLDER / "project"


@dataclass(frozen=True)
class WorkedCase:
    name: str
    operator: str
    title: str
    # It matches an error that has every mark of one of the signatures, and none of `excludes`.
    signatures: list[list[str]]
    excludes: list[str]

    def write_up(self) -> str:
        return (_FOLDER / "cases" / f"{self.name}.md").read_text(encoding="utf-8")

    def gist(self) -> str:
        """The write-up's first paragraph."""
        return " ".join(self.write_up().split("\n\n")[1].split())


@cache
def all_cases() -> dict[str, WorkedCase]:
    entries = json.loads((_FOLDER / "cases" / "index.json").read_text(encoding="utf-8"))
    return {entry["name"]: WorkedCase(**entry) for entry in entries}


def find_case(name: str) -> WorkedCase:
    for case in all_cases().values():
        if name in (case.name, case.operator):
            return case
    near = difflib.get_close_matches(name, all_cases(), 1)
    raise NotChecked(
        f"No worked case is named {name!r}. "
        + (f"Did you mean {near[0]}?" if near else f"There are: {', '.join(all_cases())}.")
    )


def matching_cases(signature: Set[str]) -> list[str]:
    return [
        case.name
        for case in all_cases().values()
        if any(set(marks) <= signature for marks in case.signatures) and signature.isdisjoint(case.excludes)
    ]
