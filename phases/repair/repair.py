"""Phase 5: proves one patch after another, until one holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Protocol

from ...core.case import Variation
from ...core.evidence import Evidence
from ...core.finding import Location, Related
from ...core.messages import say, say_count, sentences
from ...core.operator import Sources
from ...core.progress import Progress
from ...core.trial import Backend, TestResult
from ...instrument.cpp.program import Program
from ...instrument.rewrite.edits import apply
from .candidate import Candidate, Situation
from .explaining import as_candidate
from .minimise import Minimiser, Version, is_better
from .mutations.mutation import Mutation
from .patches import PatchFinder
from .proof.challenges import Arena, Attack, Challenge
from .proof.checks import Criterion
from .proof.edit_scope import EditScope, joined, scope_of
from .proof.proof import ONLY_A_COUNT, PatchStep, Proof, failures, prove
from .proof.reach import OTHER_VALUES
from .search.budget import PROOF, Budget
from .strategy_trials import CandidatePatch

_MOST_PROOFS = 8  # of patches that pass every test; after so many refusals the right one is seldom among the rest
_MOST_REPEATS = 3  # times that a repair is carried to further places
_MOST_BETTER_TRIED = 2  # mutations that are proved in full, to see if they do better than one that has passed


class Surroundings(Protocol):
    """What a patch must suit besides its own operator's tests: the device compiler, and other operators."""

    def expect(self, sources: Sources) -> None:
        """Hears of a patch that is about to be built, and may then be proved."""
        ...

    def with_casts(self, sources: Sources) -> Sources: ...

    def attacks(self, sources: Sources) -> Iterator[Attack]: ...


@dataclass
class Repair:
    """A patch, and what the proof made of it."""

    candidate: Candidate
    sources: Sources
    proof: Proof
    step: PatchStep
    is_partial_fix: bool = False  # it only brings the failing case nearer to passing
    mutation: Mutation | None = None  # that it was made from
    is_disputed: bool = False  # the tests fit another edit as well, which no proof of this one alone would see
    is_as_wrong: bool = False  # it is a partial fix that removes a hazard, and brings the values no nearer
    needless_rounds: frozenset[int] = frozenset()  # the earlier ones, from 0, whose edits it has taken back

    @property
    def complete(self) -> bool:
        """Whether every test passes with it."""
        return self.proof.passes_all_tests

    @property
    def is_refused(self) -> bool:
        """Whether every test passes with it, and the proof objects all the same."""
        return self.complete and self.proof.verification == "partial"

    @property
    def is_dismissed(self) -> bool:
        """Whether it is not even worth reading. One with evidence of its own stays, as a partial patch."""
        return self.proof.is_refuted and self.candidate.by_trial


@dataclass
class Attempt:
    """The result of one round's repair."""

    repair: Repair | None
    tried: int
    is_budget_spent: bool
    refused: list[Repair]  # others with which every test passes


class Repairer:
    """Looks for the repair of one failing case."""

    def __init__(
        self,
        backend: Backend,
        program: Program,
        evidence: Evidence,
        results: list[TestResult],
        seconds: float,
        surroundings: Surroundings,
        earlier: Sequence[PatchStep] = (),
        progress: Progress | None = None,
    ) -> None:
        """Prepares one round's repair.

        `seconds` is the size of the `Budget`. `earlier` are the rounds whose patches the program holds.
        """
        self._backend, self._program, self._results = backend, program, results
        self._situation, self._progress = Situation(program, evidence), progress or Progress()
        # The search may run on a small stand-in. The proof is always of the test's own case.
        self._proved_on = evidence.full_size or evidence
        self._case = self._proved_on.case
        self._surroundings, self._earlier = surroundings, earlier
        self._budget = Budget(seconds, self._show_progress)
        self._finder = PatchFinder(
            backend, self._situation, results, self._budget, self._is_another_count, surroundings.expect
        )
        self._search = self._finder.search
        # Where another tile or number of cores was refused, with the blocks that it gave each test.
        self._free_counts: dict[Location, list[int]] = {}

    def attempt(self) -> Attempt:
        """Returns the first repair that passes every check, or else the one that comes nearest."""
        repairs = self._prove_until_one_holds()
        kept = [repair for repair in repairs if not repair.is_dismissed]
        if not any(repair.complete for repair in kept):
            kept += self._worth_reading(self._finder.incomplete())
        if not kept:
            kept = [replace(repair, is_partial_fix=True) for repair in self._worth_reading(self._finder.helping())]
        best = self._best(kept)
        refused = [repair for repair in repairs if repair.is_refused and repair is not best]
        is_budget_spent = self._budget.has_run_out
        offered = self._with_alternatives(self._minimised(best)) if best else None
        return Attempt(offered, self._finder.tried, is_budget_spent, refused)

    def _show_progress(self) -> None:
        tried = say_count("{count} candidate tried", "{count} candidates tried", self._finder.tried)
        self._progress.advance(tried, self._budget.share_spent, is_bound=True)

    def _prove_until_one_holds(self) -> list[Repair]:
        """Returns every repair that was proved. Only the last can have met no objection."""
        repairs: list[Repair] = []
        for patch in self._finder.fixing_the_case():
            repair = self._repeated(self._proved(patch))
            if repair.proof.verification != "partial":
                repair = self._better_than(repair) or repair
                self._require_agreement(repair)
                return [*repairs, repair]
            repairs.append(repair)
            if len([repair for repair in repairs if repair.complete]) >= _MOST_PROOFS:
                break
        return repairs

    def _worth_reading(self, patches: Iterable[CandidatePatch]) -> list[Repair]:
        return [repair for repair in map(self._proved, patches) if not repair.is_dismissed]

    def _best(self, repairs: list[Repair]) -> Repair | None:
        """Returns the one that gets furthest, of those that break no test."""
        passed_before = {result.test for result in self._results} - set(failures(self._results))
        harmless = [repair for repair in repairs if passed_before.isdisjoint(failures(repair.proof.results))]

        def shortcomings(repair: Repair) -> tuple[bool, int]:
            return repair.proof.verification == "partial", len(failures(repair.proof.results))

        return min(harmless, key=shortcomings, default=None)

    def _proved(self, patch: CandidatePatch) -> Repair:
        candidate = patch.candidate
        step = PatchStep(self._case, self._program, self._proved_on.baseline, self._scope(candidate))
        sources, proof = self._prove(patch.sources, step)
        if sources != patch.sources:
            candidate = replace(candidate, change=sentences(candidate.change, say("In braces, Clang needs it cast.")))
        self._compare_with_free_counts(candidate.location, proof)
        repair = Repair(candidate, sources, proof, step, mutation=patch.mutation)
        if patch.is_as_wrong and not proof.fixes_case:
            repair.is_partial_fix = repair.is_as_wrong = True
        elif self._situation.evidence.full_size and not proof.fixes_case:
            repair.is_partial_fix = True
        if repair.is_refused:
            self._search.refuse(patch.mutation, proof.counterexamples)
        return repair

    def _prove(self, sources: Sources, step: PatchStep) -> tuple[Sources, Proof]:
        """Returns the sources with the casts that the device needs, and their proof."""
        sources = self._surroundings.with_casts(sources)
        self._budget.spend(PROOF)
        with self._progress.activity(say("Phase 5: proving a patch")):
            proof = prove(self._backend, sources, self._case, self._results, [*self._earlier, step])
        if not proof.is_refuted:
            for attack in self._surroundings.attacks(sources):
                proof.add(attack)
        return sources, proof

    def _repeated(self, repair: Repair) -> Repair:
        """Returns the repair in as many further places as make more of the proof's inputs pass."""
        for _ in range(_MOST_REPEATS):
            proof = repair.proof
            if not repair.complete or proof.is_refuted or not proof.failing_inputs:
                break
            patch = CandidatePatch(repair.candidate, repair.sources, repair.mutation)
            earlier = [step.baseline for step in self._earlier]
            others = islice(self._finder.repeating(patch, proof.failing_inputs, earlier), _MOST_BETTER_TRIED)
            better = next((other for other in map(self._proved, others) if is_better(other.proof, proof)), None)
            if better is None:
                break
            repair = better
        return repair

    def _minimised(self, repair: Repair) -> Repair:
        """Returns the smallest form of the whole patch that is proved as well. It answers for all that it changed."""
        if repair.is_partial_fix or repair.proof.is_refuted or repair.is_disputed:
            return repair
        minimiser = Minimiser(
            self._backend, self._program.sources, self._earlier, partial(self._prove, step=repair.step)
        )
        best = minimiser.minimised(Version(repair.candidate, repair.sources, repair.proof))
        return replace(
            repair,
            candidate=best.candidate,
            sources=best.sources,
            proof=best.proof,
            needless_rounds=best.needless_rounds,
        )

    def _compare_with_free_counts(self, location: Location, proof: Proof) -> None:
        """Refuses a patch that the tests cannot tell from a count that was refused, and remembers such a count."""
        blocks = [result.blocks for result in proof.results]
        is_retiled = blocks != [result.blocks for result in self._results]
        if proof.verification != "verified" and is_retiled and self._free_counts.get(location) == blocks:
            proof.add(Attack(ONLY_A_COUNT, refutes=True))
        if proof.is_free_count:
            self._free_counts[location] = blocks

    def _scope(self, candidate: Candidate) -> EditScope:
        if not candidate.by_trial:
            return EditScope()
        if candidate.parts:
            return joined([self._scope(part) for part in candidate.parts])
        patched = Program(self._backend.operator, apply(self._program.sources, candidate.edits))
        return scope_of(candidate, self._program, patched)

    def _is_another_count(self, mutation: Mutation) -> bool:
        """Tells whether it only gives another value to a count that the proof has found to be a free choice."""
        if mutation.node.location not in self._free_counts:
            return False
        scope = self._scope(as_candidate(mutation, self._situation))
        return scope.count is not None or scope.only_sets_blocks

    def _better_than(self, repair: Repair) -> Repair | None:
        """Returns a repair that is right wherever this one is, and also on an input that this one was excused.

        Whether an operator is meant for ragged sizes or large values is hard to tell from the outside. That another
        mutation makes it handle them settles the question.
        """
        if not repair.proof.doubts or repair.mutation is None:
            return None
        others = self._finder.patches_of(self._search.passing_more(repair.mutation, repair.proof.doubts))
        for other in map(self._proved, islice(others, _MOST_BETTER_TRIED)):
            if other.proof.verification != repair.proof.verification:
                continue
            arena = Arena(self._backend, self._program.sources, repair.sources)
            if not any(outcome.passed for outcome in arena.after(other.proof.doubts)):
                self._search.refuse(repair.mutation)
                return other
        return None

    def _require_agreement(self, repair: Repair) -> None:
        """Withdraws the proof of a formula whose alternatives differ from it on other values.

        Without a reference, a formula is unproved if another fits the tests as well, as a ReLU does for a clamp.
        """
        if repair.mutation is None or repair.proof.verification == "verified":
            return
        if not self._case.no_reference or not repair.step.scope.changes_formula:
            return
        own_values = Challenge(self._case, Variation(), is_judged=False)
        other_values = Challenge(self._case, OTHER_VALUES, is_judged=False)
        if other := self._search.disagreeing(repair.mutation, own_values, other_values):
            detail = say(
                "the tests fit another edit as well, which differs for other signs and sizes: {mistake}",
                mistake=other.describe().mistake,
            )
            repair.proof.add(Attack(Criterion.OTHER_VALUES.failed(detail)))
            repair.is_disputed = True

    def _with_alternatives(self, repair: Repair) -> Repair:
        if repair.is_partial_fix or repair.mutation is None:
            return repair
        others = self._search.alternatives(repair.mutation)
        alternatives = tuple(Related(other.node.location, other.describe().mistake) for other in others)
        return replace(repair, candidate=replace(repair.candidate, alternatives=alternatives))
