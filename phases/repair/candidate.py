"""A proposed repair, and what a strategy needs to propose one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...core.case import InputChange
from ...core.evidence import Evidence
from ...core.finding import Location, Related
from ...core.kinds.kind import HazardKind, Kind
from ...core.messages import Message, sentences
from ...core.trace import Hazard, Site
from ...instrument.ascendc import api
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call
from ...instrument.rewrite.edits import Edit
from ...projects.sources import read_sources


@dataclass(frozen=True)
class Candidate:
    """Edits that may repair the operator, and what to tell the user if they do."""

    kind: Kind
    location: Location  # where the mistake was made, if this is the repair
    message: Message  # the mistake, in whole sentences
    change: Message  # the remedy, in whole sentences
    edits: tuple[Edit, ...]
    related: tuple[Related, ...] = ()
    alternatives: tuple[Related, ...] = ()  # other lines whose change would fix the case as well
    untried: tuple[Related, ...] = ()  # lines whose mistake it may only make up for, though no edit of them passed
    is_large: bool = False  # it is tried only if none of the likeliest mutations will do
    by_trial: bool = False  # found by trying mutations, with no evidence of its own
    parts: tuple["Candidate", ...] = ()  # that it is made of, if any of them could be left out


def together(parts: Sequence[Candidate]) -> Candidate:
    """Returns one candidate with the edits of all. It is blamed on the first, until the proof does without that."""
    first = parts[0]
    if len(parts) == 1:
        return first
    change = sentences(*dict.fromkeys(part.change for part in parts))
    edits = tuple(dict.fromkeys(edit for part in parts for edit in part.edits))
    return replace(first, change=change, edits=edits, parts=tuple(parts))


@dataclass
class Situation:
    """An operator's parsed sources, and what the earlier phases have learnt about their failure."""

    program: Program
    evidence: Evidence
    inputs: InputChange = field(default_factory=InputChange)  # with which the case gave that evidence

    @cached_property
    def with_headers(self) -> Program:
        """The program with the headers that it shares with other operators. Those are read, and never edited."""
        operator = self.program.operator
        return Program(operator, {**read_sources(operator, True), **self.program.sources}, with_shared_headers=True)

    def hazards(self, *kinds: HazardKind) -> list[Hazard]:
        """Returns the failing run's hazards of these kinds."""
        return [hazard for hazard in self.evidence.baseline.hazards if hazard.kind in kinds]

    def call(self, site: Site | None) -> Call | None:
        """Returns the instruction or else the scalar access that was made at a site."""
        place = site.location if site else None
        return self.program.call_at(place, *api.INSTRUCTIONS) or self.program.call_at(place, *api.SCALAR)

    @cached_property
    def copies(self) -> list[api.Copy]:
        return api.copies(self.program)

    def copies_with(self, *kinds: HazardKind) -> list[api.Copy]:
        """Returns the copies at which the failing run showed a hazard of these kinds."""
        calls = [self.call(hazard.site) for hazard in self.hazards(*kinds)]
        return [copy for copy in self.copies if copy.call in calls]


# A module under strategies/ defines one as `propose`, and a kind of fault names the module. Likeliest candidates first.
Strategy = Callable[[Situation], Iterator[Candidate]]
