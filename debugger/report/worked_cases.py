"""The worked cases that ship with the package. A write-up is read only when it is asked for or matches."""

import difflib
import json
from collections.abc import Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ... import examples
from ...core.errors import NotChecked
from ...core.language import translated_document
from ...core.messages import Message, listed, phrase, say
from ...core.signature import Mark

_EXAMPLES = Path(examples.__file__).parent
_CASES = _EXAMPLES / "cases"
PROJECT = _EXAMPLES / "project"


@dataclass(frozen=True)
class WorkedCase:
    """An operator of the example project with a typical fault, and the story of finding it."""

    name: str
    operator: str
    title: Message
    signatures: list[list[Mark]]
    excludes: list[Mark]

    def matches(self, signature: Set[Mark]) -> bool:
        """Tells whether an error has every mark of one of the case's signatures, and none that the case excludes."""
        return signature.isdisjoint(self.excludes) and any(set(marks) <= signature for marks in self.signatures)

    def write_up(self) -> str:
        """Returns its story, in Markdown and in the current language."""
        return translated_document((_CASES / f"{self.name}.md").read_text(encoding="utf-8"))

    def gist(self) -> str:
        """Returns the first paragraph of its story, on one line."""
        _title, first_paragraph, *_ = self.write_up().split("\n\n")
        return first_paragraph.replace("\n", " ")


@cache
def all_cases() -> dict[str, WorkedCase]:
    """Returns every worked case by its name."""
    cases = {}
    for entry in json.loads((_CASES / "index.json").read_text(encoding="utf-8")):
        cases[entry["name"]] = WorkedCase(
            name=entry["name"],
            operator=entry["operator"],
            title=phrase(entry["title"]),
            signatures=[[Mark(mark) for mark in marks] for marks in entry["signatures"]],
            excludes=[Mark(mark) for mark in entry["excludes"]],
        )
    return cases


def find_case(name: str) -> WorkedCase:
    """Returns the worked case that has this name, or whose operator has."""
    for case in all_cases().values():
        if name in (case.name, case.operator):
            return case
    if near := difflib.get_close_matches(name, all_cases(), 1):
        raise NotChecked(say("No worked case is named {name}. Did you mean {near}?", name=repr(name), near=near[0]))
    raise NotChecked(
        say("No worked case is named {name}. There are: {names}.", name=repr(name), names=listed(all_cases()))
    )


def matching_cases(signature: Set[Mark]) -> list[str]:
    """Returns the names of the worked cases that an error with this signature resembles."""
    return [case.name for case in all_cases().values() if case.matches(signature)]
