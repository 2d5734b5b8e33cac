"""A proposed repair, and what a strategy needs to propose one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...core.evidence import Evidence
from ...core.finding import Location, Related
from ...core.trace import Hazard, Site
from ...instrument.ascendc import api
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call
from ...instrument.rewrite.edits import Edit


@dataclass(frozen=True)
class Candidate:
    kind: str
    location: Location  # where the mistake was made, if this is the repair
    message: str  # the mistake
    change: str  # the remedy
    edits: tuple[Edit, ...]
    related: tuple[Related, ...] = ()
    rivals: tuple[Related, ...] = ()  # other lines whose change would mend the case as well
    untried: tuple[Related, ...] = ()  # lines whose mistake it may only make up for, though no edit of them passed
    is_large: bool = False  # it is tried only if none of the likeliest small edits will do
    by_trial: bool = False  # found by trying edits, with no evidence of its own


@dataclass
class Situation:
    program: Program
    evidence: Evidence

    def hazards(self, *kinds: str) -> list[Hazard]:
        return [hazard for hazard in self.evidence.baseline.hazards if hazard.kind in kinds]

    def call(self, site: Site | None) -> Call | None:
        """The copy, vector call or scalar access that was made at a site."""
        place = site and site.location
        return self.program.call_at(place, *api.COPIES, *api.VECTOR) or self.program.call_at(place, *api.SCALAR)

    @cached_property
    def copies(self) -> list[api.Copy]:
        return api.copies(self.program)

    def copies_with(self, *kinds: str) -> list[api.Copy]:
        calls = [self.call(hazard.site) for hazard in self.hazards(*kinds)]
        return [copy for copy in self.copies if copy.call in calls]


# A module under strategies/ defines one as `propose`, and is found by being there. Likeliest candidates first.
Strategy = Callable[[Situation], Iterator[Candidate]]
