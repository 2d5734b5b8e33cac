"""Finds the patches with which the failing case passes: the strategies' candidates first, and then mutations."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from ...core.case import InputChange
from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.kinds.kind import all_kinds
from ...core.kinds.memory import UB_OVERRUN
from ...core.kinds.ordering import MISSING_SYNC, PIPE_RACE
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
from .proof.challenges import Arena, Challenge
from .search.budget import DEVICE_BUILD, KERNEL_BUILD, PROPOSING, Budget
from .search.choose import CLEARLY_FEWER
from .search.events import fewest_events
from .search.pairs import repetitions_of
from .search.propose import plan_builds, propose
from .search.search import MutationSearch
from .search.sieve import SievedSearch
from .search.try_out import spread
from .strategies import shrink_tile

# For a repair that may be needed in further places: each costs a run in detail, and each a build.
_MOST_INPUTS_FOLLOWED = 6
_MOST_REPETITIONS = 4


@dataclass(frozen=True)
class CandidatePatch:
    """A candidate, and the sources with it applied. They build."""

    candidate: Candidate
    sources: Sources
    mutation: Mutation | None = None  # that it was made from
    is_as_wrong: bool = False  # it removes a hazard, and leaves the case's values as wrong as they were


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
        self._mutations: list[Mutation] = []
        self._removing_a_fault: CandidatePatch | None = None  # the candidate that removed most of several faults
        self._complaints_left = _complaints(self._baseline)

    @property
    def tried(self) -> int:
        return self._tried_from_strategies + self.search.tried

    def fixing_the_case(self) -> Iterator[CandidatePatch]:
        """Yields the patches, the likeliest first."""
        candidates = self._candidates()
        yield from self._from_evidence(candidates)
        if any(hazard.kind.is_call_error for hazard in self._baseline.hazards):
            return  # a mutation could only hide the mistake, as by ignoring a misread attribute
        self._budget.spend(PROPOSING)
        self._mutations = [] if self._budget.is_spent else propose(self._situation)
        plan = plan_builds(self._situation, self._mutations)
        # What a strategy has removed was a fault, so the rest is better looked at afresh in the next round.
        unlikely = plan.unlikely[:1] if self._removing_a_fault else plan.unlikely
        yield from self.patches_of(self.search.passing(plan.likely, later=unlikely))
        for candidate in candidates:
            if candidate.is_large:
                yield from self._try(candidate)
        yield from self.patches_of(self.search.passing(unlikely))
        yield from self.patches_of(self.search.passing_with_side_effects())
        if not self._removing_a_fault:
            yield from self.patches_of(self.search.passing_in_pairs(self._mutations))

    def repeating(self, patch: CandidatePatch, challenges: Sequence[Challenge]) -> Iterator[CandidatePatch]:
        """Yields the patch with the same repair in further places, where that mends one of these inputs too.

        A mistake in a branch that the tests take is often repeated in one that they do not.
        """
        case, baseline = self._situation.evidence.case, self._situation.evidence.baseline
        if not self._backend.is_emulated or baseline.ub_excess or case.no_reference:
            return
        challenges = spread(challenges, _MOST_INPUTS_FOLLOWED)
        if patch.mutation is None:
            yield from self._with_more_of_its_kind(patch, challenges)
            return
        repeated = repetitions_of(self._situation.program, patch.mutation, self._mutations)
        for other in self.patches_of(repeated[:_MOST_REPETITIONS]):
            arena = Arena(self._backend, patch.sources, other.sources)
            own, *others = arena.after([Challenge(case, None), *challenges])
            if own.passed and any(outcome.passed for outcome in others):
                yield other

    def _with_more_of_its_kind(
        self, patch: CandidatePatch, challenges: Sequence[Challenge]
    ) -> Iterator[CandidatePatch]:
        """Yields the patch with what the strategies make of the first of these inputs that shows a fault."""
        program = Program(self._backend.operator, patch.sources)
        for challenge in challenges:
            case, inputs = replace(challenge.case, self_contained=True), InputChange(variation=challenge.variation)
            (outcome,) = self._backend.replay(patch.sources, case, [Trial(inputs=inputs, detail=True)])
            if _complaints(outcome) & _complaints(self._baseline) or self._has_races(outcome):
                situation = Situation(program, Evidence(case, outcome), inputs)
                finder = PatchFinder(self._backend, situation, self._results, self._budget, lambda _: False)
                alike = [candidate for candidate in finder._candidates() if candidate.kind is patch.candidate.kind]
                for more in finder._from_evidence(alike, with_events=patch.candidate.kind is MISSING_SYNC):
                    change = sentences(*dict.fromkeys([patch.candidate.change, more.candidate.change]))
                    yield CandidatePatch(replace(patch.candidate, change=change, parts=()), more.sources)
                return

    def _has_races(self, outcome: Outcome) -> bool:
        """Tells whether both it and the baseline have a race between pipes, be it of another event."""
        return all(any(kind is PIPE_RACE for kind, *_ in _complaints(run)) for run in (outcome, self._baseline))

    def _candidates(self) -> list[Candidate]:
        return [candidate for strategy in registered_strategies() for candidate in strategy(self._situation)]

    def _from_evidence(self, candidates: list[Candidate], with_events: bool = True) -> Iterator[CandidatePatch]:
        """Yields what comes before any mutation: the strategies' small repairs, and then the fewest events."""
        for candidate in candidates:
            if not candidate.is_large:
                yield from self._try(candidate)
        if with_events and self._backend.is_emulated:
            for candidate in fewest_events(self._backend, self._situation, self._budget):
                yield from self._try(candidate)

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
            outcome = self._replay(patch)
        except (BuildError, ValueError):  # the latter if its edits overlap
            return
        if outcome.ub_excess and not self._baseline.ub_excess:
            yield from self._with_room(patch, outcome)
        elif outcome.passed:
            yield patch
        elif not candidate.is_large and _complaints(outcome) < _complaints(self._baseline):
            # Only in detail is a failing run repeated under other schedules, which alone show that a race matters.
            outcome = self._replay(patch, detail=True)
            left = _complaints(outcome)
            if left < _complaints(self._baseline) and len(left) < len(self._complaints_left):
                self._removing_a_fault = replace(patch, is_as_wrong=_is_as_wrong(outcome, self._situation.evidence))
                self._complaints_left = left

    def _replay(self, patch: CandidatePatch, detail: bool = False) -> Outcome:
        trial = Trial(inputs=self._situation.inputs, detail=detail)
        (outcome,) = self._backend.replay(patch.sources, self._situation.evidence.case, [trial])
        return outcome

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


def _is_as_wrong(outcome: Outcome, evidence: Evidence) -> bool:
    """Tells whether a run has nearly as many wrong elements as the faulty one, which got as far as an output."""
    faulty = evidence.baseline
    if evidence.stopped or outcome.mismatches is None or faulty.mismatches is None:
        return False
    return outcome.mismatches >= CLEARLY_FEWER * faulty.mismatches


def _complaints(outcome: Outcome) -> set[tuple[object, ...]]:
    """Returns what is seriously amiss in a run, in a form that an edit elsewhere leaves as it is."""
    found = set()
    for hazard in outcome.hazards:
        # Only the baseline is traced back, so a trial that lacks these has not removed them.
        needs_tracing = hazard.kind.is_symptom or hazard.kind is UB_OVERRUN
        if (hazard.is_error or hazard.kind is SHORT_COPY) and not needs_tracing:
            found.add((hazard.kind, hazard.facts.get("from"), hazard.facts.get("to")))
    return found
