"""Tries small edits by the hundred: one build holds them all, and each trial switches one on."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from ...core.case import Case
from ...core.errors import BuildError
from ...core.operator import Sources
from ...core.trial import Bench, Conditions, Outcome, Schedule, TestRun, Trial
from ...instrument.choices import Alternative, with_choices, without_rejected
from .blemishes import blemishes
from .proof import failures
from .small_edits import SmallEdit

_BUILD_ATTEMPTS = 5
_BATCH = 150
_MOST_BLEMISHED = 16
# A case that only its test can judge takes a run of pytest per trial.
_BATCH_BY_TEST = 8
_SHORTEST_LIMIT = 0.1


@dataclass(frozen=True)
class _Built:
    """An edit within the build that holds it."""

    edit: SmallEdit
    sources: Sources
    conditions: Conditions


class EditSearch:
    def __init__(self, bench: Bench, sources: Sources, case: Case, baseline: Outcome, deadline: float) -> None:
        self._bench, self._sources, self._deadline = bench, sources, deadline
        self._cases = [case]
        self._baseline = baseline
        self.tried = 0
        # Edits that mend the case and not the whole test, with the tests that still fail.
        self.partial: list[tuple[SmallEdit, set[str]]] = []

    @property
    def expired(self) -> bool:
        return time.monotonic() > self._deadline

    def passing(
        self, builds: Iterable[Sequence[SmallEdit]], doubted: Callable[[SmallEdit], bool] = lambda _: False
    ) -> Iterator[SmallEdit]:
        """The edits with which the whole test passes: those without a blemish first, then likeliest first.

        If the first build's best edit is `doubted`, it is weighed against those of the second.
        """
        clean: list[_Built] = []
        blemished: list[tuple[int, _Built]] = []
        for number, edits in enumerate(builds):
            for batch in self._batches(edits):
                self.tried += len(batch)
                rated = [(blemishes(o, self._baseline), built) for built, o in self._sift(batch, self._cases[0])]
                blemished += [(count, built) for count, built in rated if count]
                clean += [built for count, built in rated if count == 0]
                clean.sort(key=lambda built: built.edit.unlikeliness)
                if number == 0 and clean and doubted(clean[0].edit):
                    if self._cases[0].self_contained:
                        continue
                    break
                # Later batches hold only less likely edits, so these need not wait for them.
                ready = [built for built in clean if built.edit.unlikeliness <= batch[-1].edit.unlikeliness]
                clean = clean[len(ready) :]
                yield from self._in_turn(ready)
            if number > 0:
                yield from self._in_turn(clean)
                clean = []
        yield from self._in_turn(clean)
        blemished.sort(key=lambda entry: (entry[0], entry[1].edit.unlikeliness))
        # An edit with a blemish that does not even mend everything is no lead at all.
        leads = list(self.partial)
        yield from self._in_turn([built for _, built in blemished[:_MOST_BLEMISHED]])
        self.partial = leads

    def _in_turn(self, ranked: list[_Built]) -> Iterator[SmallEdit]:
        # A build at a time, since trials of one build run together.
        for _, group in groupby(ranked, key=lambda built: id(built.sources)):
            yield from self._tested(list(group))

    def _batches(self, edits: Sequence[SmallEdit]) -> Iterator[list[_Built]]:
        alternatives = {number: edit.alternative for number, edit in enumerate(edits, 1)}
        if not edits or self.expired or (build := self._build(alternatives)) is None:
            return
        sources, numbers = build
        started = time.monotonic()
        self._bench.replay(sources, self._cases[0], [Trial(Conditions(Schedule()))])
        # An edit can make a loop endless; no core needs longer than the whole of the original call.
        seconds = max(_SHORTEST_LIMIT, time.monotonic() - started)
        built = [_Built(edits[number - 1], sources, Conditions(choice=number, seconds=seconds)) for number in numbers]
        built.sort(key=lambda built: built.edit.unlikeliness)
        size = _BATCH if self._cases[0].self_contained else _BATCH_BY_TEST
        yield from takewhile(
            lambda _: not self.expired, (built[first : first + size] for first in range(0, len(built), size))
        )

    def _tested(self, survivors: list[_Built]) -> Iterator[SmallEdit]:
        sieves = 1
        while survivors:
            # The cases that caught earlier edits are a cheap sieve for these.
            if sieves < len(self._cases):
                survivors = [built for built, _ in self._sift(survivors, self._cases[sieves])]
                sieves += 1
                continue
            built, *survivors = survivors
            (results,) = self._bench.test(
                built.sources, [TestRun(conditions=Conditions(choice=built.conditions.choice))]
            )
            if not (still_failing := failures(results)):
                yield built.edit
                continue
            self.partial.append((built.edit, set(still_failing)))
            self._cases += [result.case for result in results if result.case and result.case.self_contained][-1:]
            if self.expired:
                return

    def _sift(self, batch: list[_Built], case: Case) -> list[tuple[_Built, Outcome]]:
        outcomes = self._bench.replay(batch[0].sources, case, [Trial(built.conditions) for built in batch])
        return [(built, outcome) for built, outcome in zip(batch, outcomes, strict=True) if outcome.passed]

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
