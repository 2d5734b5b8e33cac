"""Tries the repairs that follow from evidence, and remembers those that remove one fault of several."""

import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.kinds.kind import Kind, all_kinds
from ...core.kinds.memory import UB_OVERRUN
from ...core.kinds.ordering import MISSING_SYNC
from ...core.kinds.tiling import SHORT_COPY
from ...core.messages import say, sentences
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, TestResult, Trial
from ...instrument.cpp.program import Program
from ...instrument.rewrite.edits import Edit, apply
from . import strategies
from .candidate import Candidate, Situation, Strategy, together
from .explaining import as_candidate
from .mutations import ub_budget
from .mutations.context import MutationContext
from .mutations.mutation import Mutation
from .mutations.order import sort_key
from .search.budget import DEVICE_BUILD, KERNEL_BUILD, Budget
from .search.choose import CLEARLY_FEWER
from .search.events import fewest_events
from .search.sieve import search_type
from .strategies import shrink_tile


@dataclass(frozen=True)
class CandidatePatch:
    """A candidate, and the sources with it applied. They build."""

    candidate: Candidate
    sources: Sources
    mutation: Mutation | None = None  # that it was made from
    is_as_wrong: bool = False  # it removes a hazard, and leaves the case's values as wrong as they were


class _Failure(NamedTuple):
    """How much is left of a failure. The less, the better."""

    complaints: int
    mismatches: float


def registered_strategies() -> list[Strategy]:
    """Returns the strategies that the kinds of fault name. Each tells from the evidence whether its kind is at hand."""
    names = sorted({name for kind in all_kinds().values() for name in kind.strategies})
    return [importlib.import_module(f"{strategies.__name__}.{name}").propose for name in names]


class StrategyTrials:
    """Tries the strategies' candidates on one failing case, whatever is left of the budget."""

    def __init__(self, backend: Backend, situation: Situation, results: list[TestResult], budget: Budget) -> None:
        self._backend, self._situation, self._results, self._budget = backend, situation, results, budget
        self._baseline = situation.evidence.baseline
        self._failing: list[tuple[_Failure, CandidatePatch]] = []  # those that bring no new hazard
        self.tried = 0

    @cached_property
    def _candidates(self) -> list[Candidate]:
        by_edits: dict[tuple[Edit, ...], Candidate] = {}
        for strategy in registered_strategies():
            for candidate in strategy(self._situation):
                by_edits.setdefault(candidate.edits, candidate)
        return list(by_edits.values())

    def small(self, only: Kind | None = None) -> Iterator[CandidatePatch]:
        """Yields what passes of the small repairs, then of the fewest events, and then of several kinds together."""
        for candidate in self._candidates:
            if not candidate.is_large and only in (None, candidate.kind):
                yield from self._try(candidate)
        if self._backend.is_emulated and only in (None, MISSING_SYNC):
            for candidate in fewest_events(self._backend, self._situation, self._budget):
                yield from self._try(candidate)
        # Each had evidence of its own, so several may be right. Those that are not needed are dropped later.
        best_of_kind: dict[Kind, Candidate] = {}
        for _, patch in sorted(self._failing, key=lambda entry: entry[0]):
            best_of_kind.setdefault(patch.candidate.kind, patch.candidate)
        if len(best_of_kind) > 1:
            yield from self._try(replace(together(list(best_of_kind.values())), is_large=True))

    def large(self) -> Iterator[CandidatePatch]:
        for candidate in self._candidates:
            if candidate.is_large:
                yield from self._try(candidate)

    def removing_a_hazard(self) -> CandidatePatch | None:
        """Returns the candidate that leaves least of the failure, of those that remove a hazard of the run."""
        return self._best(lambda failure: failure.complaints < len(complaints(self._baseline)))

    def putting_elements_right(self) -> CandidatePatch | None:
        """Returns the one of those that leave clearly fewer elements wrong."""
        wrong = self._baseline.mismatches or 0
        return self._best(lambda failure: failure.mismatches < CLEARLY_FEWER * wrong)

    def _best(self, qualifies: Callable[[_Failure], bool]) -> CandidatePatch | None:
        entries = [(failure, patch) for failure, patch in self._failing if qualifies(failure)]
        return min(entries, key=lambda entry: entry[0])[1] if entries else None

    def _try(self, candidate: Candidate) -> Iterator[CandidatePatch]:
        self.tried += 1
        self._budget.spend(KERNEL_BUILD.accepted if self._backend.is_emulated else DEVICE_BUILD)
        try:
            patch = CandidatePatch(candidate, apply(self._situation.program.sources, candidate.edits))
            outcome = self._replay(patch)
        except (BuildError, ValueError):  # the latter if its edits overlap
            return
        if outcome.ub_excess and not self._baseline.ub_excess:
            yield from self._with_room(patch, outcome)
        elif outcome.passed:
            yield patch
        elif not candidate.is_large:
            self._remember(patch, outcome)

    def _remember(self, patch: CandidatePatch, outcome: Outcome) -> None:
        faulty = complaints(self._baseline)
        if complaints(outcome) < faulty:
            # Only in detail is a failing run repeated under other schedules, which alone show that a race matters.
            outcome = self._replay(patch, detail=True)
        if outcome.status == "fail" and complaints(outcome) <= faulty:
            failure = _Failure(len(complaints(outcome)), math.inf if outcome.mismatches is None else outcome.mismatches)
            self._failing.append((failure, replace(patch, is_as_wrong=_is_as_wrong(outcome, self._situation.evidence))))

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
        search = search_type(self._backend)(self._backend, situation, self._results, self._budget)
        found = next(chain(search.passing([mutations]), search.passing_with_side_effects()), None)
        remedies = [as_candidate(found, situation)] if found else shrink_tile.propose(situation)
        for remedy in remedies:
            room = say("To make room at {place:short}: {change}", place=remedy.location, change=remedy.change)
            candidate = replace(patch.candidate, change=sentences(patch.candidate.change, room))
            yield CandidatePatch(candidate, apply(patch.sources, remedy.edits))


def _is_as_wrong(outcome: Outcome, evidence: Evidence) -> bool:
    """Tells whether a run has nearly as many wrong elements as the faulty one, which got as far as an output."""
    faulty = evidence.baseline
    if evidence.stopped or outcome.mismatches is None or faulty.mismatches is None:
        return False
    return outcome.mismatches >= CLEARLY_FEWER * faulty.mismatches


def complaints(outcome: Outcome) -> set[tuple[object, ...]]:
    """Returns what is seriously amiss in a run, in a form that an edit elsewhere leaves as it is."""
    found = set()
    for hazard in outcome.hazards:
        # Only the baseline is traced back, so a trial that lacks these has not removed them.
        needs_tracing = hazard.kind.is_symptom or hazard.kind is UB_OVERRUN
        if (hazard.is_error or hazard.kind is SHORT_COPY) and not needs_tracing:
            found.add((hazard.kind, hazard.facts.get("from"), hazard.facts.get("to")))
    return found
