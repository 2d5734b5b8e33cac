"""Phase 5: the strategies' candidates first, then the search of small edits, until one is proved."""

import importlib
import pkgutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Protocol

from ...core.case import Variation
from ...core.errors import BuildError
from ...core.evidence import Evidence
from ...core.finding import Location, Related
from ...core.operator import Sources
from ...core.trace import SYMPTOMS
from ...core.trial import Backend, Outcome, TestResult, Trial
from ...instrument.cpp.program import Program
from ...instrument.rewrite.edits import apply
from . import strategies
from .candidate import Candidate, Situation, Strategy
from .mutations import budget
from .mutations.context import Context
from .proof.challenges import Arena, Attack, Challenge
from .proof.checks import Criterion
from .proof.edit_scope import EditScope, scope_of
from .proof.proof import ONLY_A_COUNT, PatchStep, Proof, failures, prove
from .proof.reach import OTHER_VALUES
from .search import EditSearch
from .sieve import SievedSearch
from .small_edit import SmallEdit
from .small_edits import as_candidate, small_edits
from .strategies import shrink_tile
from .suspects import Suspects

_LIKELY_EDITS = 300
_MOST_EDITS = 6000
_EDITS_PER_BUILD = 900
_MOST_PROOFS = 8
_MOST_OUTDOING = 2  # edits that are proved in full, to see if they do better than one that has passed
# Only the baseline is traced back, so a trial that lacks these has not removed them.
_TRACED = SYMPTOMS | {"ub-overrun"}


class Surroundings(Protocol):
    """What a patch must suit besides its own operator's tests: the device compiler, and other operators."""

    def with_casts(self, sources: Sources) -> Sources: ...

    def attacks(self, sources: Sources) -> Iterator[Attack]: ...


@dataclass
class Repair:
    candidate: Candidate
    sources: Sources
    proof: Proof
    step: PatchStep
    is_partial_fix: bool = False  # it only brings the failing case nearer to passing

    @property
    def complete(self) -> bool:
        return self.proof.passes_all_tests

    @property
    def is_dismissed(self) -> bool:
        """Whether it is not even worth reading. One with evidence of its own stays, as a partial patch."""
        return self.proof.is_refuted and self.candidate.by_trial


@dataclass
class Attempt:
    repair: Repair | None
    tried: int
    is_budget_spent: bool
    refused: list[Repair]  # others with which every test passes


def _strategies() -> list[Strategy]:
    names = [module.name for module in pkgutil.iter_modules(strategies.__path__)]
    return [importlib.import_module(f"{strategies.__name__}.{name}").propose for name in names]


class Repairer:
    def __init__(
        self,
        backend: Backend,
        program: Program,
        evidence: Evidence,
        results: list[TestResult],
        seconds: float,
        surroundings: Surroundings,
        earlier: Sequence[PatchStep] = (),
    ) -> None:
        """`earlier` are the rounds whose patches the program holds."""
        self._backend, self._results, self._case = backend, results, evidence.case
        self._situation, self._sources = Situation(program, evidence), program.sources
        self._deadline = time.monotonic() + seconds
        self._search = self._new_search(program.sources, evidence.baseline)
        self._progress: list[tuple[Candidate, Sources]] = []  # candidates that remove one fault of several
        self._tried, self._earlier, self._surroundings = 0, earlier, surroundings
        self._edits: dict[Candidate, SmallEdit] = {}
        # Where another tile or number of cores was refused, with the blocks that it gave each test.
        self._free_counts: dict[Location, list[int]] = {}
        self._search.is_ruled_out = self._is_another_count

    def _new_search(self, sources: Sources, baseline: Outcome) -> EditSearch:
        kind = EditSearch if self._backend.is_emulated else SievedSearch
        return kind(self._backend, sources, self._case, baseline, self._results, self._deadline)

    def attempt(self) -> Attempt:
        """Returns the first repair that passes every check, or else the one that comes nearest."""
        repairs: list[Repair] = []
        for candidate, sources in self._mending_the_case():
            repairs.append(repair := self._proved(candidate, sources))
            if repair.proof.verification != "partial":
                repairs[-1] = self._outdone(repair) or repair
                self._require_no_dissent(repairs[-1])
                break
            if sum(repair.complete for repair in repairs) >= _MOST_PROOFS:
                break
        refused = [repair for repair in repairs if repair.complete and repair.proof.verification == "partial"]
        kept = [repair for repair in repairs if not repair.is_dismissed]
        if not any(repair.complete for repair in kept):
            partial = (self._proved(candidate, sources) for candidate, sources in self._partial_repairs())
            kept += [repair for repair in partial if not repair.is_dismissed]
        if not kept and (lead := self._search.lead()):
            leads = (replace(self._proved(*found), is_partial_fix=True) for found in self._found([lead]))
            kept += [repair for repair in leads if not repair.is_dismissed]
        before = set(failures(self._results))
        passed_before = {result.test for result in self._results} - before
        harmless = [repair for repair in kept if not passed_before.intersection(failures(repair.proof.results))]
        best = min(
            harmless, key=lambda r: (r.proof.verification == "partial", len(failures(r.proof.results))), default=None
        )
        refused = [repair for repair in refused if repair is not best]
        return Attempt(
            best and self._with_rivals(best), self._tried + self._search.tried, self._search.expired, refused
        )

    def _proved(self, candidate: Candidate, sources: Sources) -> Repair:
        situation = self._situation
        step = PatchStep(self._case, situation.program, situation.evidence.baseline, self._scope(candidate, sources))
        if (cast := self._surroundings.with_casts(sources)) != sources:
            edit, change = self._edits.get(candidate), f"{candidate.change} In braces, Clang needs it cast."
            candidate, sources = replace(candidate, change=change), cast
            if edit:
                self._edits[candidate] = edit
        proof = prove(self._backend, sources, self._case, self._results, [*self._earlier, step])
        for attack in () if proof.is_refuted else self._surroundings.attacks(sources):
            proof.add(attack)
        blocks = [result.blocks for result in proof.results]
        is_retiled = blocks != [result.blocks for result in self._results]
        if proof.verification != "verified" and is_retiled and self._free_counts.get(candidate.location) == blocks:
            proof.add(Attack(ONLY_A_COUNT, refutes=True))  # the tests cannot tell it from the count that was refused
        repair = Repair(candidate, sources, proof, step)
        if repair.complete and proof.verification == "partial":
            self._search.refuse(self._edits.get(candidate), proof.counterexamples)
        if proof.is_free_count:
            self._free_counts[candidate.location] = blocks
        return repair

    def _scope(self, candidate: Candidate, sources: Sources) -> EditScope:
        if not candidate.by_trial:
            return EditScope()
        return scope_of(candidate, self._situation.program, Program(self._backend.operator, sources))

    def _is_another_count(self, edit: SmallEdit) -> bool:
        if edit.node.location not in self._free_counts:
            return False
        scope = self._scope(as_candidate(edit, self._suspects), apply(self._sources, edit.edits))
        return scope.count is not None or scope.only_sets_blocks

    def _outdone(self, repair: Repair) -> Repair | None:
        """Finds an edit that is right wherever this one is, and also on an input that this one was excused.

        Whether an operator is meant for ragged sizes or large values is hard to tell from the outside. That another
        small edit makes it handle them settles the question.
        """
        if not repair.proof.doubts or (edit := self._edits.get(repair.candidate)) is None:
            return None
        for found in islice(self._found(self._search.outdoing(edit, repair.proof.doubts)), _MOST_OUTDOING):
            rival = self._proved(*found)
            if rival.proof.verification != repair.proof.verification:
                continue
            arena = Arena(self._backend, self._sources, repair.sources)
            if not any(outcome.passed for outcome in arena.after(rival.proof.doubts)):
                self._search.refuse(edit, [])
                return rival
        return None

    def _require_no_dissent(self, repair: Repair) -> None:
        """Without a reference, a formula is unproved if another fits the tests as well, as a ReLU does for a clamp."""
        edit = self._edits.get(repair.candidate)
        if edit is None or not self._case.no_reference or not repair.step.scope.changes_formula:
            return
        own, other = (Challenge(self._case, values, is_judged=False) for values in (Variation(), OTHER_VALUES))
        if repair.proof.verification != "verified" and (rival := self._search.dissenting(edit, own, other)):
            detail = f"the tests fit another edit as well, which differs for other signs and sizes: {rival.mistake}"
            repair.proof.add(Attack(Criterion.OTHER_VALUES.failed(detail)))

    def _with_rivals(self, repair: Repair) -> Repair:
        if repair.is_partial_fix or (edit := self._edits.get(repair.candidate)) is None:
            return repair
        rivals = tuple(Related(rival.node.location, rival.mistake) for rival in self._search.rivals(edit))
        return replace(repair, candidate=replace(repair.candidate, alternatives=rivals))

    def _mending_the_case(self) -> Iterator[tuple[Candidate, Sources]]:
        proposed = [candidate for strategy in _strategies() for candidate in strategy(self._situation)]
        for candidate in (candidate for candidate in proposed if not candidate.is_large):
            yield from self._try(candidate)
        if any(hazard.kind.is_call_error for hazard in self._situation.evidence.baseline.hazards):
            return  # a blind edit could only hide the mistake, as by ignoring a misread attribute
        suspects = self._suspects
        builds = self._in_builds(small_edits(self._situation, suspects))
        first = 1 + suspects.host_matters
        # What a strategy has removed was a fault, so the rest is better looked at afresh.
        early, late = builds[:first], builds[first : first + 1 if self._progress else None]
        yield from self._found(self._search.passing(early, lambda edit: suspects.may_be_the_hosts(edit.node), late))
        for candidate in (candidate for candidate in proposed if candidate.is_large):
            yield from self._try(candidate)
        yield from self._found(self._search.passing(late))
        yield from self._found(self._search.blemished())

    @cached_property
    def _suspects(self) -> Suspects:
        return Suspects(self._situation)

    def _found(self, edits: Iterable[SmallEdit]) -> Iterator[tuple[Candidate, Sources]]:
        for edit in edits:
            if sources := self._built(edit):
                self._edits[candidate := as_candidate(edit, self._suspects)] = edit
                yield candidate, sources

    def _built(self, edit: SmallEdit) -> Sources | None:
        """In the shared build it was cast to the type of what it replaces, so it may not compile on its own."""
        try:
            self._backend.build(sources := apply(self._sources, edit.edits))
        except BuildError:
            return None
        return sources

    def _in_builds(self, edits: list[SmallEdit]) -> list[list[SmallEdit]]:
        """A host build takes ten times as long as a kernel's, so the kernel's likeliest edits go before it."""
        program = self._situation.program
        host = [edit for edit in edits if program.is_host(edit.node)][:_EDITS_PER_BUILD]
        kernel = [edit for edit in edits if not program.is_host(edit.node)][:_MOST_EDITS]
        rest = [
            kernel[first : first + _EDITS_PER_BUILD] for first in range(_LIKELY_EDITS, len(kernel), _EDITS_PER_BUILD)
        ]
        if not self._situation.evidence.baseline.launches or self._case.output_mismatch:
            return [host]
        if host and host[0].kind == "ub-budget":
            return [host, kernel[:_LIKELY_EDITS], *rest]
        return (
            [kernel[:_LIKELY_EDITS], host, *rest]
            if self._suspects.host_matters
            else [kernel[:_LIKELY_EDITS], *rest[:1], host, *rest[1:]]
        )

    def _try(self, candidate: Candidate) -> Iterator[tuple[Candidate, Sources]]:
        self._tried += 1
        try:
            sources = apply(self._sources, candidate.edits)
            (outcome,) = self._backend.replay(sources, self._case, [Trial()])
        except (BuildError, ValueError):
            return
        if outcome.ub_excess and not self._situation.evidence.baseline.ub_excess:
            yield from self._make_room(candidate, sources, outcome)
        elif outcome.passed:
            yield candidate, sources
        elif not candidate.is_large and _complaints(outcome) < _complaints(self._situation.evidence.baseline):
            self._progress.append((candidate, sources))

    def _make_room(
        self, candidate: Candidate, sources: Sources, outcome: Outcome
    ) -> Iterator[tuple[Candidate, Sources]]:
        """A repair that adds buffers must also shrink the tile that was sized without them."""
        situation = Situation(Program(self._backend.operator, sources), Evidence(self._case, outcome))
        suspects = Suspects(situation)
        edits = sorted(budget.edits(Context(situation, suspects)), key=lambda edit: edit.cost)
        search = self._new_search(sources, outcome)
        found = next(chain(search.passing([edits]), search.blemished()), None)
        for room in [as_candidate(found, suspects)] if found else shrink_tile.propose(situation):
            change = (
                f"{candidate.change} To make room at {room.location.short}: {room.change[0].lower()}{room.change[1:]}"
            )
            yield replace(candidate, change=change), apply(sources, room.edits)

    def _partial_repairs(self) -> list[tuple[Candidate, Sources]]:
        before = set(failures(self._results))
        helpful = [(len(left), edit) for edit, left in self._search.partial if left < before]
        return self._progress[-1:] + list(self._found([min(helpful, key=lambda pair: pair[0])[1]] if helpful else []))


def _complaints(outcome: Outcome) -> set[tuple[object, ...]]:
    serious = (hazard for hazard in outcome.hazards if hazard.is_error or hazard.kind == "short-copy")
    return {(h.kind, h.facts.get("from"), h.facts.get("to")) for h in serious if h.kind not in _TRACED}
