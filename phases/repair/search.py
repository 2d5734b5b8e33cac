"""Tries small edits by the hundred: one build holds them all, and each trial switches one on."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from ...core.case import Case, InputChange
from ...core.errors import BuildError
from ...core.operator import Sources
from ...core.trial import Bench, Conditions, Outcome, Schedule, TestResult, TestRun, Trial
from ...instrument.choices import Choices, with_choices, without_rejected
from .blemishes import blemishes, evasion, retiles
from .leads import best_lead, promise
from .proof import failures
from .small_edit import SmallEdit

_BUILD_ATTEMPTS = 8
_BATCH = 300
_MOST_BLEMISHED = 16
_FAR_FETCHED = 3.15
_MOST_LEADS = 8
_MOST_RIVALS = 2
_NEARLY, _PER_WARNING = 1.5, 0.6
# A case that only its test can judge takes a run of pytest per trial.
_BATCH_BY_TEST = 8
_SHORTEST_LIMIT = 0.1


@dataclass(eq=False)
class _Built:
    """An edit within the build that holds it."""

    edit: SmallEdit
    sources: Sources
    conditions: Conditions
    warnings: int = 0  # kinds that its run leaves, perhaps as the operator always did

    @property
    def rank(self) -> float:
        return self.edit.unlikeliness + _PER_WARNING * self.warnings


class EditSearch:
    def __init__(
        self, bench: Bench, sources: Sources, case: Case, baseline: Outcome, results: list[TestResult], deadline: float
    ) -> None:
        self._bench, self._sources, self._deadline = bench, sources, deadline
        self._case, self._baseline, self._results = case, baseline, results
        # Whatever caught an earlier edit is a cheap sieve for the later ones.
        self._sieves: list[tuple[Case, InputChange]] = []
        self._mending: list[tuple[int, _Built]] = []  # with the number of its blemishes
        self._improving: list[tuple[float, _Built]] = []
        self.tried = 0
        # Edits that mend the case and not the whole test, with the tests that still fail.
        self.partial: list[tuple[SmallEdit, set[str]]] = []

    @property
    def expired(self) -> bool:
        return time.monotonic() > self._deadline

    def also_require(self, changes: Iterable[InputChange]) -> None:
        self._sieves += [(self._case, change) for change in changes]

    def lead(self) -> SmallEdit | None:
        """Of the edits that were tried and do not mend the case, one that seems to remove one fault of several."""
        ranked = [built for _, built in sorted(self._improving, key=lambda e: e[0] + e[1].edit.unlikeliness)]

        def examined(built: _Built) -> tuple[SmallEdit, Outcome]:
            return built.edit, self._bench.replay(built.sources, self._case, [Trial(built.conditions, detail=True)])[0]

        return best_lead(map(examined, ranked[:_MOST_LEADS]), self._baseline)

    def passing(
        self, builds: Iterable[Sequence[SmallEdit]], doubted: Callable[[SmallEdit], bool] = lambda _: False
    ) -> Iterator[SmallEdit]:
        """The edits without a blemish with which the whole test passes, likeliest first.

        If the first build's best edit is `doubted`, it is weighed against those of the second.
        """
        clean: list[_Built] = []
        for number, edits in enumerate(builds):
            for batch in self._batches(edits):
                self.tried += len(batch)
                tried = self._replay(batch, self._case, InputChange())
                self._improving += [(p, built) for built, o in tried if (p := promise(o, self._baseline)) is not None]
                for built, outcome in tried:
                    built.warnings = len({h.kind for h in outcome.hazards if not h.is_race})
                rated = [(blemishes(outcome, self._baseline), built) for built, outcome in tried if outcome.passed]
                self._mending += [(count, built) for count, built in rated if count is not None]
                clean += [built for count, built in rated if count == 0]
                clean.sort(key=lambda built: built.rank)
                if number == 0 and clean and doubted(clean[0].edit):
                    if self._case.self_contained:
                        continue
                    break
                # Later batches hold only less likely edits, so these need not wait for them.
                ready = [built for built in clean if built.rank <= batch[-1].rank]
                clean = clean[len(ready) :]
                yield from self._in_turn(ready)
            if number > 0:
                yield from self._in_turn(clean)
                clean = []
        yield from self._in_turn(clean)

    def blemished(self) -> Iterator[SmallEdit]:
        """Those that `passing` passed over."""
        # An edit with a blemish that does not even mend everything is no lead at all.
        leads = list(self.partial)
        plausible = [built for count, built in self._ranked() if count and built.edit.slip < _FAR_FETCHED]
        yield from self._in_turn(plausible[:_MOST_BLEMISHED])
        self.partial = leads

    def rivals(self, chosen: SmallEdit) -> list[SmallEdit]:
        """Edits of other lines that are nearly as likely, and with which the whole test passes too."""
        ranked = self._ranked()
        fewest = next((count for count, built in ranked if built.edit is chosen), 0)
        near = [b for count, b in ranked if count <= fewest and b.edit.unlikeliness < chosen.unlikeliness + _NEARLY]
        found, refuted = {chosen.node.statement: chosen}, [edit for edit, _ in self.partial]
        for built in [built for built in near if built.edit not in refuted][:_MOST_LEADS]:
            if built.edit.node.statement not in found and len(found) <= _MOST_RIVALS:
                found |= {edit.node.statement: edit for edit in self._tested([built])}
        return list(found.values())[1:]

    def _ranked(self) -> list[tuple[int, _Built]]:
        return sorted(self._mending, key=lambda entry: (entry[0], entry[1].rank))

    def _in_turn(self, ranked: list[_Built]) -> Iterator[SmallEdit]:
        # A build at a time, since trials of one build run together.
        for _, group in groupby(ranked, key=lambda built: id(built.sources)):
            yield from self._tested(list(group))

    def _batches(self, edits: Sequence[SmallEdit]) -> Iterator[list[_Built]]:
        alternatives = {number: edit.alternatives for number, edit in enumerate(edits, 1)}
        if not edits or self.expired or (build := self._build(alternatives)) is None:
            return
        sources, numbers = build
        started = time.monotonic()
        self._bench.replay(sources, self._case, [Trial(Conditions(Schedule()))])
        # An edit can make a loop endless; no core needs longer than the whole of the original call.
        seconds = max(_SHORTEST_LIMIT, time.monotonic() - started)
        built = [_Built(edits[number - 1], sources, Conditions(choice=number, seconds=seconds)) for number in numbers]
        built.sort(key=lambda built: built.edit.unlikeliness)
        size = _BATCH if self._case.self_contained else _BATCH_BY_TEST
        yield from takewhile(
            lambda _: not self.expired, (built[first : first + size] for first in range(0, len(built), size))
        )

    def _tested(self, survivors: list[_Built]) -> Iterator[SmallEdit]:
        sieves = 0
        while survivors:
            if sieves < len(self._sieves):
                survivors = [built for built, o in self._replay(survivors, *self._sieves[sieves]) if o.passed]
                sieves += 1
                continue
            built, *survivors = survivors
            (results,) = self._bench.test(
                built.sources, [TestRun(conditions=Conditions(choice=built.conditions.choice))]
            )
            if evasion(results, self._results, self._bench.cores):
                self._mending = [entry for entry in self._mending if entry[1] is not built]
                continue
            if not (still_failing := failures(results)):
                if (0, built) in self._mending and retiles(results, self._results):
                    self._mending[self._mending.index((0, built))] = 1, built
                else:
                    yield built.edit
                continue
            self.partial.append((built.edit, set(still_failing)))
            self._sieves += [(r.case, InputChange()) for r in results if r.case and r.case.self_contained][-1:]
            if self.expired:
                return

    def _replay(self, batch: list[_Built], case: Case, change: InputChange) -> list[tuple[_Built, Outcome]]:
        outcomes = self._bench.replay(batch[0].sources, case, [Trial(built.conditions, change) for built in batch])
        return list(zip(batch, outcomes, strict=True))

    def _build(self, alternatives: Choices) -> tuple[Sources, list[int]] | None:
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
