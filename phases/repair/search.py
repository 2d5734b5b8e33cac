"""Tries small edits by the hundred: one build holds them all, and each trial switches one on."""

import time
from collections.abc import Iterator, Sequence

from ...core.case import Case
from ...core.errors import BuildError
from ...core.operator import Sources
from ...core.trial import Bench, Conditions, Outcome, TestRun, Trial
from ...instrument.choices import Alternative, with_choices, without_rejected
from .proof import failures
from .small_edits import SmallEdit

_BUILD_ATTEMPTS = 5
_BATCH = 96
# A case that only its test can judge takes a run of pytest per trial.
_BATCH_BY_TEST = 8
_SHORTEST_LIMIT = 0.1


class EditSearch:
    def __init__(self, bench: Bench, sources: Sources, case: Case, baseline: Outcome, deadline: float) -> None:
        self._bench, self._sources, self._deadline = bench, sources, deadline
        self._cases = [case]
        self._known_hazards = {hazard.kind for hazard in baseline.hazards}
        self.tried = 0
        # Edits that mend the case and not the whole test, with the tests that still fail.
        self.partial: list[tuple[SmallEdit, set[str]]] = []

    @property
    def expired(self) -> bool:
        return time.monotonic() > self._deadline

    def passing(self, edits: Sequence[SmallEdit]) -> Iterator[SmallEdit]:
        """The edits with which the whole test passes, likeliest first."""
        built = (
            self._build({number: edit.alternative for number, edit in enumerate(edits, 1)})
            if edits and not self.expired
            else None
        )
        if built is None:
            return
        sources, numbers = built
        started = time.monotonic()
        self._bench.replay(sources, self._cases[0], [Trial()])
        # An edit can make a loop endless; no core needs longer than the whole of the original call.
        seconds = max(_SHORTEST_LIMIT, time.monotonic() - started)
        size = _BATCH if self._cases[0].self_contained else _BATCH_BY_TEST
        for first in range(0, len(numbers), size):
            batch = numbers[first : first + size]
            self.tried += len(batch)
            survivors = self._sift(sources, batch, self._cases[0], seconds)
            for case in self._cases[1:]:
                survivors = self._sift(sources, survivors, case, seconds)
            while survivors and not self.expired:
                number, *survivors = survivors
                (results,) = self._bench.test(sources, [TestRun(conditions=Conditions(choice=number))])
                if not (still_failing := failures(results)):
                    yield edits[number - 1]
                    continue
                self.partial.append((edits[number - 1], set(still_failing)))
                # The case that caught this edit is a cheap sieve for the others.
                for case in [result.case for result in results if result.case and result.case.self_contained][-1:]:
                    self._cases.append(case)
                    survivors = self._sift(sources, survivors, case, seconds)
            if self.expired:
                return

    def _sift(self, sources: Sources, numbers: list[int], case: Case, seconds: float) -> list[int]:
        """Those that pass; the ones that bring a new kind of warning go last."""
        trials = [Trial(Conditions(choice=number, seconds=seconds)) for number in numbers]
        passed = [(n, o) for n, o in zip(numbers, self._bench.replay(sources, case, trials), strict=True) if o.passed]
        return [
            n
            for n, outcome in sorted(
                passed, key=lambda pair: len({h.kind for h in pair[1].hazards} - self._known_hazards)
            )
        ]

    def _build(self, alternatives: dict[int, Alternative]) -> tuple[Sources, list[int]] | None:
        for _ in range(_BUILD_ATTEMPTS):
            sources = with_choices(self._sources, alternatives)
            try:
                self._bench.build(sources)
                return sources, list(alternatives)
            except BuildError as error:
                accepted = without_rejected(alternatives, error.compiler_output)
                if len(accepted) in (0, len(alternatives)):
                    return None
                alternatives = accepted
        return None
