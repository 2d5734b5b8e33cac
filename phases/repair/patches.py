"""Finds the patches with which the failing case passes: the strategies' candidates first, and then mutations."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.kinds.kind import all_kinds
from ...core.kinds.memory import UB_OVERRUN
from ...core.kinds.tiling import SHORT_COPY
from ...core.messages import say, sentences
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, TestResult, Trial
from ...instrument.cpp.program import Program
from ...instrument.rewrite.edits import apply
from . import strategies
from .candidate import Candidate, Situation, Strategy
from .explaining import as_candidate
from .mutations import ub_budget
from .mutations.context import MutationContext
from .mutations.mutation import Mutation
from .mutations.order import sort_key
from .search.budget import DEVICE_BUILD, KERNEL_BUILD, PROPOSING, Budget
from .search.propose import plan_builds, propose
from .search.search import MutationSearch
from .search.sieve import SievedSearch
from .strategies import shrink_tile


@dataclass(frozen=True)
class CandidatePatch:
    """A candidate, and the sources with it applied. They build."""

    candidate: Candidate
    sources: Sources
    mutation: Mutation | None = None  # that it was made from


def registered_strategies() -> list[Strategy]:
    """Returns the strategies that the kinds of fault name. Each tells from the evidence whether its kind is at hand."""
    names = sorted({name for kind in all_kinds().values() for name in kind.strategies})
    return [importlib.import_module(f"{strategies.__name__}.{name}").propose for name in names]


class PatchFinder:
    """Tries candidates on one failing case. Strategies are tried whatever is left of the budget."""

    def __init__(
        self,
        backend: Backend,
        situation: Situation,
        results: list[TestResult],
        budget: Budget,
        is_ruled_out: Callable[[Mutation], bool],
    ) -> None:
        self._backend, self._situation, self._results, self._budget = backend, situation, results, budget
        self._sources, self._baseline = situation.program.sources, situation.evidence.baseline
        self._search_type = MutationSearch if backend.is_emulated else SievedSearch
        self.search = self._search_type(backend, situation, results, budget, is_ruled_out)
        self._tried_from_strategies = 0
        self._removing_a_fault: CandidatePatch | None = None  # the last candidate that removed one fault of several

    @property
    def tried(self) -> int:
        return self._tried_from_strategies + self.search.tried

    def fixing_the_case(self) -> Iterator[CandidatePatch]:
        """Yields the patches, the likeliest first."""
        candidates = [candidate for strategy in registered_strategies() for candidate in strategy(self._situation)]
        for candidate in candidates:
            if not candidate.is_large:
                yield from self._try(candidate)
        if any(hazard.kind.is_call_error for hazard in self._baseline.hazards):
            return  # a mutation could only hide the mistake, as by ignoring a misread attribute
        self._budget.spend(PROPOSING)
        plan = plan_builds(self._situation, [] if self._budget.is_spent else propose(self._situation))
        # What a strategy has removed was a fault, so the rest is better looked at afresh in the next round.
        unlikely = plan.unlikely[:1] if self._removing_a_fault else plan.unlikely
        yield from self.patches_of(self.search.passing(plan.likely, later=unlikely))
        for candidate in candidates:
            if candidate.is_large:
                yield from self._try(candidate)
        yield from self.patches_of(self.search.passing(unlikely))
        yield from self.patches_of(self.search.passing_with_side_effects())

    def incomplete(self) -> Iterator[CandidatePatch]:
        """Yields the patches seen so far that remove one fault of several, or fix some of the failing tests."""
        if self._removing_a_fault:
            yield self._removing_a_fault
        if mutation := self.search.best_incomplete():
            yield from self.patches_of([mutation])

    def patches_of(self, mutations: Iterable[Mutation]) -> Iterator[CandidatePatch]:
        """Yields those that compile on their own. In the shared build each was cast to the type that it replaces."""
        for mutation in mutations:
            sources = apply(self._sources, mutation.edits)
            try:
                self._backend.build(sources)
            except BuildError:
                continue
            yield CandidatePatch(as_candidate(mutation, self._situation), sources, mutation)

    def _try(self, candidate: Candidate) -> Iterator[CandidatePatch]:
        self._tried_from_strategies += 1
        self._budget.spend(KERNEL_BUILD.accepted if self._backend.is_emulated else DEVICE_BUILD)
        try:
            patch = CandidatePatch(candidate, apply(self._sources, candidate.edits))
            (outcome,) = self._backend.replay(patch.sources, self._situation.evidence.case, [Trial()])
        except (BuildError, ValueError):  # the latter if its edits overlap
            return
        if outcome.ub_excess and not self._baseline.ub_excess:
            yield from self._with_room(patch, outcome)
        elif outcome.passed:
            yield patch
        elif not candidate.is_large and _complaints(outcome) < _complaints(self._baseline):
            self._removing_a_fault = patch

    def _with_room(self, patch: CandidatePatch, outcome: Outcome) -> Iterator[CandidatePatch]:
        """Yields the patch with a smaller tile.

        A repair that adds buffers must also shrink the tile that was sized without them.
        """
        program = Program(self._backend.operator, patch.sources)
        situation = Situation(program, Evidence(self._situation.evidence.case, outcome))
        mutations = sorted(ub_budget.mutations(MutationContext(situation)), key=sort_key)
        search = self._search_type(self._backend, situation, self._results, self._budget)
        found = next(chain(search.passing([mutations]), search.passing_with_side_effects()), None)
        remedies = [as_candidate(found, situation)] if found else shrink_tile.propose(situation)
        for remedy in remedies:
            room = say("To make room at {place}: {change}", place=remedy.location.short, change=remedy.change)
            candidate = replace(patch.candidate, change=sentences(patch.candidate.change, room))
            yield CandidatePatch(candidate, apply(patch.sources, remedy.edits))


def _complaints(outcome: Outcome) -> set[tuple[object, ...]]:
    """Returns what is seriously amiss in a run, in a form that an edit elsewhere leaves as it is."""
    found = set()
    for hazard in outcome.hazards:
        # Only the baseline is traced back, so a trial that lacks these has not removed them.
        needs_tracing = hazard.kind.is_symptom or hazard.kind is UB_OVERRUN
        if (hazard.is_error or hazard.kind is SHORT_COPY) and not needs_tracing:
            found.add((hazard.kind, hazard.facts.get("from"), hazard.facts.get("to")))
    return found
