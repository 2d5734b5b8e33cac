"""What the registry holds about a kind of fault, and about each hazard by which a run shows one.

A kind is registered by being defined in a module of this folder. There is one object for each, also after pickling,
so kinds are compared with `is`.
"""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cache
from types import ModuleType
from typing import Any

from ..messages import NOTHING, Message, Template, say

_GENERAL_LESSONS = (
    say(
        "Find the first wrong element and the first step that departs before changing any code: "
        "later errors only follow from them."
    ),
    say(
        "Test with values that all differ, and with more than one size. "
        "Equal values hide a swapped or repeated operand."
    ),
)


@dataclass(frozen=True, eq=False, repr=False)
class Kind:
    """A kind of fault. Its name is the `kind` of a finding, and never changes."""

    name: str
    summary: str  # for the docs, as are the next two
    _: KW_ONLY
    error_when: str = ""  # a run reports it as an error
    warning_when: str = ""
    lessons: tuple[Message, ...] = _GENERAL_LESSONS
    strategies: tuple[str, ...] = ()  # the modules of phases/repair/strategies that repair it
    mutation_wording: Template | None = None  # for a `{mistake}` of this kind that a mutation has undone
    experiment: str | None = None  # the one of phase 3 that isolates it
    is_symptom: bool = False  # it is found by following wrong elements back, and shows a fault without being its line
    can_spoil: bool = False  # as a warning beside wrong values, it may well be their cause
    is_about_extent: bool = False  # the mistake lies where an offset or a length was computed

    def __repr__(self) -> str:
        return f"<kind {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return kind_named, (self.name,)


class Harm(Enum):
    """When a hazard is an error."""

    # It damages state outside the kernel's outputs or may hang the device, whatever the outputs turn out to be here.
    ALWAYS = auto()
    # It stops the kernel, reaches a wrong element, or changes an output under another legal schedule.
    IF_IT_SHOWS = auto()
    # Never: it is harmless in itself, and worth a note only beside a failure.
    NOTE = auto()
    # Never: it stops a launch or its repeat for a lack of the emulator's, and says nothing about the kernel.
    GAP = auto()


@dataclass(frozen=True, eq=False, repr=False)
class HazardKind:
    """Something that a backend can observe in a launch. Its name is the one that the engine reports."""

    name: str
    finding: Kind
    # Filled from the hazard's facts. None where the wording needs the source, and is in backends/cpu/wording.
    wording: Template | None = None
    _: KW_ONLY
    wording_of_write: Template | None = None  # in place of `wording`, where the fact `write` is true
    other_site: Message = NOTHING  # what the hazard's second line is
    harm: Harm = Harm.IF_IT_SHOWS
    is_race: bool = False  # it matters only if another legal order of execution changes an output
    can_spoil: bool = False  # as a warning beside wrong values, it may well be their cause
    is_call_error: bool = False  # host code calls the kernel wrongly, so no edit of the kernel's steps can fix it
    is_per_buffer: bool = False  # it has one cause for each buffer, however many lines run into it
    explained_by: "HazardKind | None" = None  # it is another sign of that one, and is left out beside it
    # If set, it is open whether a device would agree, so a test can fail but not pass. This says what is lacking.
    undecided: Message = NOTHING

    @property
    def is_gap(self) -> bool:
        return self.harm is Harm.GAP

    @property
    def is_symptom(self) -> bool:
        return self.finding.is_symptom

    def word(self, facts: Mapping[str, Any]) -> Message:
        """Returns its sentence, filled with these facts."""
        wording = self.wording_of_write if facts.get("write") and self.wording_of_write else self.wording
        if wording is None:
            raise LookupError(f"{self!r} has no wording")
        return wording(**facts)

    def __repr__(self) -> str:
        return f"<hazard {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return hazard_named, (self.name,)


def families() -> list[ModuleType]:
    """Returns the modules that define kinds."""
    package = importlib.import_module(".", __package__)
    names = [f"{package.__name__}.{module.name}" for module in pkgutil.iter_modules(package.__path__)]
    return [importlib.import_module(name) for name in names if name != __name__]


@cache
def all_kinds() -> dict[str, Kind]:
    """Returns every kind of fault by its name."""
    return {value.name: value for module in families() for value in vars(module).values() if isinstance(value, Kind)}


@cache
def all_hazards() -> dict[str, HazardKind]:
    """Returns every kind of hazard by its name."""
    values = (value for module in families() for value in vars(module).values())
    return {value.name: value for value in values if isinstance(value, HazardKind)}


def kind_named(name: str) -> Kind:
    return all_kinds()[name]


def hazard_named(name: str) -> HazardKind:
    return all_hazards()[name]
