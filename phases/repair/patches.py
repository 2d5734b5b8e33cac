"""Finds the patches with which the failing case passes: the strategies' candidates first, and then mutations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ...core.case import InputChange
from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.kinds.ordering import MISSING_SYNC, PIPE_RACE
from ...core.messages import sentences
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, TestResult, Trial
from ...instrument.cpp.program import Program
from ...instrument.rewrite.edits import apply
from .candidate import Situation
from .explaining import as_candidate
from .mutations.mutation import Mutation
from .proof.challenges import Arena, Challenge
from .search.budget import PROPOSING, Budget
from .search.pairs import repetitions_of
from .search.propose import plan_builds, propose
from .search.sieve import search_type
from .search.try_out import spread
from .strategy_trials import CandidatePatch, StrategyTrials, complaints

# For a repair that may be needed in further places: each costs a run in detail, and each a build.
_MOST_INPUTS_FOLLOWED = 6
_MOST_REPETITIONS = 4


class PatchFinder:
    """Looks for patches for one failing case."""

    def __init__(
        self,
        backend: Backend,
        situation: Situation,
        results: list[TestResult],
        budget: Budget,
        is_ruled_out: Callable[[Mutation], bool],
        expect: Callable[[Sources], None] = lambda sources: None,
    ) -> None:
        """Prepares the search. `expect` hears of each mutation's patch while that is built."""
        self._expect = expect
        self._backend, self._situation, self._results, self._budget = backend, situation, results, budget
        self._sources, self._baseline = situation.program.sources, situation.evidence.baseline
        self._strategies = StrategyTrials(backend, situation, results, budget)
        self.search = search_type(backend)(backend, situation, results, budget, is_ruled_out)
        self._mutations: list[Mutation] = []

    @property
    def tried(self) -> int:
        return self._strategies.tried + self.search.tried

    def fixing_the_case(self) -> Iterator[CandidatePatch]:
        """Yields the patches, the likeliest first."""
        yield from self._strategies.small()
        if any(hazard.kind.is_call_error for hazard in self._baseline.hazards):
            return  # a mutation could only hide the mistake, as by ignoring a misread attribute
        removing = self._strategies.removing_a_hazard()
        if removing and removing.candidate.kind is MISSING_SYNC and self._situation.evidence.in_program_order:
            return  # the next round searches without the race, and drops these events if its own edit does for both
        self._budget.spend(PROPOSING)
        self._mutations = [] if self._budget.is_spent else propose(self._situation)
        plan = plan_builds(self._situation, self._mutations)
        # What a strategy has removed was a fault, so the rest is better looked at afresh in the next round.
        has_next_round = removing is not None
        unlikely = plan.unlikely[:1] if has_next_round else plan.unlikely
        yield from self.patches_of(self.search.passing(plan.likely, later=unlikely))
        yield from self._strategies.large()
        yield from self.patches_of(self.search.passing(unlikely))
        yield from self.patches_of(self.search.passing_with_side_effects())
        if not has_next_round:
            yield from self.patches_of(self.search.passing_in_pairs(self._mutations))

    def incomplete(self) -> Iterator[CandidatePatch]:
        """Yields the patches seen so far that remove one hazard of several faults, or fix some of the failing tests."""
        if patch := self._strategies.removing_a_hazard():
            yield patch
        if mutation := self.search.best_incomplete():
            yield from self.patches_of([mutation])

    def helping(self) -> Iterator[CandidatePatch]:
        """Yields a patch that only brings the case nearer to passing, if one was seen."""
        if patch := self._strategies.putting_elements_right():
            yield patch
        elif mutation := self.search.partial_fix():
            yield from self.patches_of([mutation])

    def repeating(
        self, patch: CandidatePatch, challenges: Sequence[Challenge], earlier: Sequence[Outcome]
    ) -> Iterator[CandidatePatch]:
        """Yields the patch with the same repair in further places, where that mends one of these inputs too.

        A mistake in a branch that the tests take is often repeated in one that they do not. `earlier` are the faulty
        runs of the rounds before.
        """
        case = self._situation.evidence.case
        if not self._backend.is_emulated or self._baseline.ub_excess or case.no_reference:
            return
        challenges = spread(challenges, _MOST_INPUTS_FOLLOWED)
        yield from self._with_more_of_its_kind(patch, challenges, [*earlier, self._baseline])
        if patch.mutation is None:
            return
        repeated = repetitions_of(self._situation.program, patch.mutation, self._mutations)
        for other in self.patches_of(repeated[:_MOST_REPETITIONS]):
            arena = Arena(self._backend, patch.sources, other.sources)
            own, *others = arena.after([Challenge(case, None), *challenges])
            if own.passed and any(outcome.passed for outcome in others):
                yield other

    def _with_more_of_its_kind(
        self, patch: CandidatePatch, challenges: Sequence[Challenge], faulty: Sequence[Outcome]
    ) -> Iterator[CandidatePatch]:
        """Yields the patch with what the strategies make of the first input that still has a hazard that it mended."""
        mended = {kind for outcome in faulty for kind, *_ in complaints(outcome)}
        for challenge in challenges if mended else ():
            case, inputs = replace(challenge.case, self_contained=True), InputChange(variation=challenge.variation)
            (outcome,) = self._backend.replay(patch.sources, case, [Trial(inputs=inputs, detail=True)])
            if not (left := {kind for kind, *_ in complaints(outcome)}) or not left <= mended:
                continue
            situation = Situation(Program(self._backend.operator, patch.sources), Evidence(case, outcome), inputs)
            trials = StrategyTrials(self._backend, situation, self._results, self._budget)
            for more in trials.small(only=MISSING_SYNC if PIPE_RACE in left else patch.candidate.kind):
                change = sentences(*dict.fromkeys([patch.candidate.change, more.candidate.change]))
                yield replace(patch, candidate=replace(patch.candidate, change=change), sources=more.sources)
            return

    def patches_of(self, mutations: Iterable[Mutation]) -> Iterator[CandidatePatch]:
        """Yields those that compile on their own. In the shared build each was cast to the type that it replaces."""
        for mutation in mutations:
            sources = apply(self._sources, mutation.edits)
            self._expect(sources)
            try:
                self._backend.build(sources)
            except BuildError:
                continue
            yield CandidatePatch(as_candidate(mutation, self._situation), sources, mutation)
