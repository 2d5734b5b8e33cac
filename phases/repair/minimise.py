"""Makes a patch as small and as plain as its proof allows.

Every version goes through the whole proof, and is taken only if it does at least as well there. So what comes out was
itself proved, and a mistake in this module can cost a tidier patch but never a right one.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...core.errors import BuildError
from ...core.messages import Message, say, sentences
from ...core.operator import Sources
from ...core.shrinking import minimal_set
from ...core.trial import Backend, TestResult, TestRun
from ...instrument.rewrite.dead_code import without_dead_code
from ...instrument.rewrite.edits import apply, merged
from ...instrument.rewrite.roundings import respellings
from .candidate import Candidate, together
from .proof.proof import PatchStep, Proof, failures

_MOST_SINGLE_DROPS = 4  # each costs a proof, where the tests can do without more than the proof can


@dataclass(frozen=True)
class Version:
    """One form of a whole patch, with its proof."""

    candidate: Candidate  # of the last round
    sources: Sources
    proof: Proof
    needless_rounds: frozenset[int] = frozenset()  # the earlier ones, from 0, whose edits it does without


# A part of the last round's candidate, or the position of an earlier round.
_Part = Candidate | int


class Minimiser:
    """Shrinks the patch of one round, with the edits of the rounds before it."""

    def __init__(
        self,
        backend: Backend,
        start: Sources,
        earlier: Sequence[PatchStep],
        prove: Callable[[Sources], tuple[Sources, Proof]],
    ) -> None:
        """`start` is what the last round's candidate was applied to. `prove` may add casts to what it is given."""
        self._backend, self._start, self._prove = backend, start, prove
        self._stages = [*(step.start.sources for step in earlier), start]

    def minimised(self, whole: Version) -> Version:
        """Drops the parts that the proof does not need and then, from a finished patch, what has become dead."""
        best = self._with_fewest_parts(whole)
        if not best.proof.passes_all_tests:
            return best
        operator, original = self._backend.operator, self._backend.sources
        alive = without_dead_code(operator, original, best.sources)
        best = self._first_proved(best, [alive], say("Remove what is then unused."))
        spelled = respellings(operator, original, best.sources)
        return self._first_proved(best, list(spelled), say("Round as the file does elsewhere."))

    def _with_fewest_parts(self, whole: Version) -> Version:
        parts: list[_Part] = [*(whole.candidate.parts or [whole.candidate]), *range(len(self._stages) - 1)]
        needed = minimal_set(parts, lambda kept: self._passes_as_many_tests(whole, kept))
        if len(needed) == len(parts):
            return whole
        if fewest := self._proved_with(whole, needed, whole):
            return fewest
        best, kept = whole, parts
        spare = [part for part in parts if part not in needed]
        for part in spare[:_MOST_SINGLE_DROPS] if len(spare) > 1 else []:
            fewer = [other for other in kept if other != part]
            if smaller := self._proved_with(whole, fewer, best):
                best, kept = smaller, fewer
        return best

    def _keeping(self, whole: Version, kept: list[_Part]) -> Version | None:
        """Returns the patch with only these parts, still with the old proof, or None if they cannot be told apart."""
        own = [part for part in whole.candidate.parts or [whole.candidate] if part in kept]
        if not own:
            return None
        candidate = together(own) if len(own) < len(whole.candidate.parts) else whole.candidate
        needless = frozenset(range(len(self._stages) - 1)).difference(part for part in kept if isinstance(part, int))
        sources = whole.sources
        for changed, unchanged in self._reversals(whole.candidate, candidate, needless):
            if (sources := merged(changed, sources, unchanged)) is None:
                return None
        return Version(candidate, sources, whole.proof, needless)

    def _reversals(self, old: Candidate, new: Candidate, rounds: frozenset[int]) -> Iterator[tuple[Sources, Sources]]:
        if new is not old:
            yield apply(self._start, old.edits), apply(self._start, new.edits)
        for position in sorted(rounds, reverse=True):
            yield self._stages[position + 1], self._stages[position]

    def _passes_as_many_tests(self, whole: Version, kept: list[_Part]) -> bool:
        """Sifts out, for less than a proof, most of the versions that a proof would refuse."""
        version = self._keeping(whole, kept)
        if version is None or not self._builds(version.sources):
            return False
        (results,) = self._backend.test(version.sources, [TestRun()])
        return _are_as_clean(results, whole.proof.results)

    def _proved_with(self, whole: Version, kept: list[_Part], best: Version) -> Version | None:
        version = self._keeping(whole, kept)
        return self._proved(version, best) if version else None

    def _first_proved(self, best: Version, others: list[Sources], change: Message) -> Version:
        candidate = replace(best.candidate, change=sentences(best.candidate.change, change))
        for sources in others:
            if sources != best.sources and (other := self._proved(replace(best, sources=sources), best)):
                return replace(other, candidate=candidate)
        return best

    def _proved(self, version: Version, best: Version) -> Version | None:
        if not self._builds(version.sources):
            return None
        sources, proof = self._prove(version.sources)
        return replace(version, sources=sources, proof=proof) if is_as_good(proof, best.proof) else None

    def _builds(self, sources: Sources) -> bool:
        try:
            self._backend.build(sources)
        except BuildError:
            return False
        return True


def is_as_good(proof: Proof, other: Proof) -> bool:
    """Tells whether a patch does no worse than another in any check, and is excused no further input."""
    statuses = {check.criterion: check.status for check in other.checks}
    if proof.is_refuted or any(check.failed and check.criterion not in statuses for check in proof.checks):
        return False
    own = {check.criterion: check.status for check in proof.checks}
    if any(own.get(criterion, status) < status for criterion, status in statuses.items()):
        return False
    if other.verification == "verified" != proof.verification:
        return False
    failing, failed = ({challenge.label for challenge in each.failing_inputs} for each in (proof, other))
    return failing <= failed and _are_as_clean(proof.results, other.results)


def is_better(proof: Proof, other: Proof) -> bool:
    """Tells whether a patch is as good as another, and also passes an input on which that fails."""
    return is_as_good(proof, other) and len(proof.failing_inputs) < len(other.failing_inputs)


def _are_as_clean(results: Sequence[TestResult], others: Sequence[TestResult]) -> bool:
    """Tells whether no further test fails, and no hazard comes back, be it one that spoils nothing in the tests."""

    def passed(tests: Sequence[TestResult]) -> set[str]:
        return {result.test for result in tests if result.status == "passed"} - set(failures(tests))

    def hazards(tests: Sequence[TestResult]) -> Counter[tuple[object, ...]]:
        seen = (hazard for result in tests for hazard in result.hazards if not hazard.is_note)
        return Counter((hazard.kind, hazard.facts.get("from"), hazard.facts.get("to")) for hazard in seen)

    return passed(results) >= passed(others) and hazards(results) <= hazards(others)
