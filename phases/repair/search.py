"""Tries small edits by the hundred: one build holds them all, and each trial switches one on."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, takewhile

from ...core.case import Case
from ...core.errors import BuildError
from ...core.operator import Sources
from ...core.trial import Backend, Conditions, Outcome, Schedule, TestResult, TestRun, Trial
from ...instrument.rewrite.choices import Choices, with_choices, without_rejected
from .leads import best_lead, promise
from .proof.challenges import Challenge
from .proof.proof import failures
from .side_effects import blemishes, evasion, retiles
from .small_edit import SmallEdit

_BUILD_ATTEMPTS, _MOST_ATTEMPTS, _BUILD_SECONDS = 5, 50, 15.0
_BATCH = 300
_BATCH_SECONDS = 30.0  # where trials are slow, the deadline is looked at this often
_MOST_BLEMISHED = 64
_COMMON, _FAR_FETCHED = 3.0, 3.15
_MOST_OVERTIME = 6  # runs of the whole test, for edits that had mended the case in time
_MOST_LEADS = 8
_MOST_RIVALS = 2
_MOST_SIEVES, _MOST_DOUBTS = 2, 6  # from one proof; each costs a trial of every edit that is left
_NEARLY, _PER_WARNING = 1.5, 0.6
# A case that only its test can judge takes a run of pytest per trial.
_BATCH_BY_TEST = 8
_BATCH_WITH_CRASHES = 32  # each of which costs a process
_SHORTEST_LIMIT = 0.1
_SIEVE_SECONDS = 1.0  # for one core, on the inputs of a proof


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
        self,
        backend: Backend,
        sources: Sources,
        case: Case,
        baseline: Outcome,
        results: list[TestResult],
        deadline: float,
    ) -> None:
        self._backend, self._sources, self._deadline = backend, sources, deadline
        self._case, self._baseline, self._results = case, baseline, results
        # Whatever caught an earlier edit is a cheap sieve for the later ones.
        self._sieves: list[tuple[Case, Trial]] = []
        self._mending: list[tuple[int, _Built]] = []  # with the number of its blemishes
        self._waiting: list[_Built] = []  # those of them that have none, and have not met the whole test
        self._improving: list[tuple[float, _Built]] = []
        self.tried = self._overtime = 0
        self.is_ruled_out: Callable[[SmallEdit], bool] = lambda _: False  # asked before an edit meets the whole test
        # Edits that mend the case and not the whole test, with the tests that still fail.
        self.partial: list[tuple[SmallEdit, set[str]]] = []

    @property
    def expired(self) -> bool:
        return time.monotonic() > self._deadline

    def refuse(self, edit: SmallEdit | None, counterexamples: Sequence[Challenge]) -> None:
        """Forgets an edit that the proof has refused, and sieves the later ones with what broke it."""
        self._mending = [entry for entry in self._mending if entry[1].edit is not edit]
        self._improving = [entry for entry in self._improving if entry[1].edit is not edit]
        self._sieves += [_as_sieve(challenge) for challenge in _spread(counterexamples, _MOST_SIEVES)]

    def outdoing(self, chosen: SmallEdit, doubts: Sequence[Challenge]) -> Iterator[SmallEdit]:
        """Yields edits with which the whole test passes too, and some input on which the chosen one fails."""
        failing = [edit for edit, _ in self.partial]
        others = [b for _, b in self._ranked() if b.edit is not chosen and b.edit not in failing][:_MOST_LEADS]
        for _, group in groupby(others, key=lambda built: id(built.sources)):
            batch, better = list(group), []
            for case, trials in groupby(map(_as_sieve, _spread(doubts, _MOST_DOUBTS)), key=lambda sieve: sieve[0]):
                pairs = [(built, trial) for _, trial in trials for built in batch]
                outcomes = self._backend.replay(batch[0].sources, case, [_with_edit(*pair) for pair in pairs])
                better += [built for (built, _), outcome in zip(pairs, outcomes, strict=True) if outcome.passed]
            yield from self._tested(sorted(dict.fromkeys(better), key=lambda built: -better.count(built)))

    def dissenting(self, chosen: SmallEdit, agreed: Challenge, disputed: Challenge) -> SmallEdit | None:
        """Finds a close rival that gives the very same output on one input, and another on the second."""
        near = self._alternatives(chosen, chosen.unlikeliness + _NEARLY)
        own = [built for built in near if built.edit is chosen]
        if not own or len(near) == 1:
            return None

        def digests(built: _Built) -> list[int]:
            (case, first), (_, second) = _as_sieve(agreed), _as_sieve(disputed)
            trials = [_with_edit(built, trial) for trial in (first, second)]
            return [outcome.digest for outcome in self._backend.replay(built.sources, case, trials)]

        first, second = digests(own[0])
        for built in [built for built in near if built not in own][:_MOST_LEADS]:
            on_agreed, on_disputed = digests(built)
            if on_agreed == first and on_disputed != second and (found := next(self._tested([built]), None)):
                return found
        return None

    def lead(self) -> SmallEdit | None:
        """Of the edits that were tried and do not mend the case, one that seems to remove one fault of several."""
        ranked = [built for _, built in sorted(self._improving, key=lambda e: e[0] + e[1].edit.unlikeliness)]

        def examined(built: _Built) -> tuple[SmallEdit, Outcome]:
            return built.edit, self._backend.replay(built.sources, self._case, [Trial(built.conditions, detail=True)])[
                0
            ]

        return best_lead(map(examined, ranked[:_MOST_LEADS]), self._baseline)

    def passing(
        self,
        builds: Sequence[Sequence[SmallEdit]],
        doubted: Callable[[SmallEdit], bool] = lambda _: False,
        later: Sequence[Sequence[SmallEdit]] = (),
    ) -> Iterator[SmallEdit]:
        """The edits without a blemish with which the whole test passes, likeliest first.

        One that undoes a rare slip waits until every likelier edit has been tried, even in the `later` builds, which
        a further call brings. If the first build's best edit is `doubted`, it waits for the second.
        """
        for number, edits in enumerate(builds):
            untried = (edit.unlikeliness for build in (*builds[number + 1 :], *later) for edit in build)
            best_untried = min(untried, default=math.inf)
            for batch, best_left in self._batches(edits):
                self._try(batch)
                if number == 0 and self._waiting and doubted(self._waiting[0].edit) and len(builds) > 1:
                    if self._case.self_contained:
                        continue
                    break
                yield from self._release(max(_COMMON, min(best_untried, best_left)))
        yield from self._release(_COMMON if any(later) and not self.expired else math.inf)

    def _try(self, batch: list[_Built]) -> None:
        size = max(_BATCH_BY_TEST, int(_BATCH_SECONDS / (batch[0].conditions.seconds or _SHORTEST_LIMIT)))
        starts = takewhile(lambda first: not (first and self.expired), range(0, len(batch), size))
        parts = (self._replay(batch[first : first + size], self._case, Trial()) for first in starts)
        for built, outcome in chain.from_iterable(parts):
            self.tried += 1
            if (step := promise(outcome, self._baseline)) is not None:
                self._improving.append((step, built))
            if outcome.passed and (count := blemishes(outcome, self._baseline)) is not None:
                built.warnings = len({hazard.kind for hazard in outcome.hazards if not hazard.is_race})
                self._mending.append((count, built))
                self._waiting += [built] * (count == 0)
        self._waiting.sort(key=lambda built: built.rank)

    def _release(self, limit: float) -> Iterator[SmallEdit]:
        ready = [built for built in self._waiting if built.rank <= limit]
        self._waiting = self._waiting[len(ready) :]
        yield from self._in_turn(ready)

    def blemished(self) -> Iterator[SmallEdit]:
        """Those that `passing` passed over."""
        # An edit with a blemish that does not even mend everything is no lead at all.
        leads = list(self.partial)
        plausible = [built for count, built in self._ranked() if count and built.edit.slip < _FAR_FETCHED]
        yield from self._in_turn(plausible[:_MOST_BLEMISHED])
        self.partial = leads

    def rivals(self, chosen: SmallEdit) -> list[SmallEdit]:
        """Edits of other lines that are nearly as likely, and with which the whole test passes too."""
        found = {chosen.node.statement: chosen}
        for built in self._alternatives(chosen, chosen.unlikeliness + _NEARLY)[:_MOST_LEADS]:
            if built.edit.node.statement not in found and len(found) <= _MOST_RIVALS:
                found |= {edit.node.statement: edit for edit in self._tested([built])}
        return list(found.values())[1:]

    def _alternatives(self, chosen: SmallEdit, limit: float) -> list[_Built]:
        """Lists the edits likelier than the limit that mend the case as cleanly, and are not known to fail a test."""
        ranked, failing = self._ranked(), [edit for edit, _ in self.partial]
        fewest = next((count for count, built in ranked if built.edit is chosen), 0)
        return [b for count, b in ranked if count <= fewest and b.edit.unlikeliness < limit and b.edit not in failing]

    def _ranked(self) -> list[tuple[int, _Built]]:
        return sorted(self._mending, key=lambda entry: (entry[0], entry[1].rank))

    def _in_turn(self, ranked: list[_Built]) -> Iterator[SmallEdit]:
        # A build at a time, since trials of one build run together.
        for _, group in groupby(ranked, key=lambda built: id(built.sources)):
            yield from self._tested(list(group))

    def _batches(self, edits: Sequence[SmallEdit]) -> Iterator[tuple[list[_Built], float]]:
        """Each with the unlikeliness of the next edit."""
        alternatives = {number: edit.alternatives for number, edit in enumerate(edits, 1)}
        if not edits or self.expired or (build := self._build(alternatives)) is None:
            return
        sources, numbers = build
        started = time.monotonic()
        self._backend.replay(sources, self._case, [Trial(Conditions(Schedule()))])
        # An edit can make a loop endless; no core needs longer than the whole of the original call.
        seconds = max(_SHORTEST_LIMIT, time.monotonic() - started)
        built = [_Built(edits[number - 1], sources, Conditions(choice=number, seconds=seconds)) for number in numbers]
        built.sort(key=lambda built: built.edit.unlikeliness)
        if self._baseline.reason and not self._case.self_contained:
            built = self._past_the_host(built)
        size = _BATCH if self._case.self_contained else _BATCH_BY_TEST
        for first in takewhile(lambda _: not self.expired, range(0, len(built), size)):
            yield built[first : first + size], min((b.rank for b in built[first + size :][:1]), default=math.inf)

    def _past_the_host(self, built: list[_Built]) -> list[_Built]:
        """The call ends in the host code, so the test never said what it expects. An edit that gets through lets it."""
        unjudged, through = replace(self._case, self_contained=True), []
        for first in range(0, len(built), _BATCH_WITH_CRASHES):
            if through or self.expired:
                break
            batch = built[first : first + _BATCH_WITH_CRASHES]
            through = [one for one, outcome in self._replay(batch, unjudged, Trial()) if not outcome.reason]
        for one in through[:1]:
            (results,) = self._backend.test(one.sources, [TestRun((self._case.test,), one.conditions, keep_case=True)])
            self._case = next((r.case for r in results if r.case and r.case.self_contained), self._case)
        return built[built.index(through[0]) :] if through else []

    def _tested(self, survivors: list[_Built]) -> Iterator[SmallEdit]:
        sieves = 0
        while survivors:
            if sieves < len(self._sieves):
                survivors = [built for built, o in self._replay(survivors, *self._sieves[sieves]) if o.passed]
                sieves += 1
                continue
            built, *survivors = survivors
            if self.is_ruled_out(built.edit):
                continue
            (results,) = self._backend.test(
                built.sources, [TestRun(conditions=Conditions(choice=built.conditions.choice))]
            )
            if evasion(results, self._results, self._backend.cores):
                self._mending = [entry for entry in self._mending if entry[1] is not built]
                continue
            if not (still_failing := failures(results)):
                if (0, built) in self._mending and retiles(results, self._results):
                    self._mending[self._mending.index((0, built))] = 1, built
                else:
                    yield built.edit
                continue
            self.partial.append((built.edit, set(still_failing)))
            self._sieves += [(r.case, Trial()) for r in results if r.case and r.case.self_contained][-1:]
            self._overtime += self.expired
            if self._overtime > _MOST_OVERTIME:
                return

    def _replay(self, batch: list[_Built], case: Case, trial: Trial) -> list[tuple[_Built, Outcome]]:
        outcomes = self._backend.replay(batch[0].sources, case, [_with_edit(built, trial) for built in batch])
        return list(zip(batch, outcomes, strict=True))

    def _build(self, alternatives: Choices) -> tuple[Sources, list[int]] | None:
        """g++ refuses each pair of types once, however many edits use it, so this may take many quick attempts."""
        started = time.monotonic()
        for _ in takewhile(
            lambda n: n < _BUILD_ATTEMPTS or time.monotonic() - started < _BUILD_SECONDS, range(_MOST_ATTEMPTS)
        ):
            sources = with_choices(self._sources, alternatives)
            try:
                self._backend.build(sources)
                return sources, list(alternatives)
            except BuildError as error:
                accepted = without_rejected(alternatives, error.compiler_output)
                if len(accepted) in (0, len(alternatives)):
                    return None
                alternatives = accepted
        return None


def _as_sieve(challenge: Challenge) -> tuple[Case, Trial]:
    return replace(challenge.case, self_contained=True), challenge.trial(Conditions(seconds=_SIEVE_SECONDS))


def _with_edit(built: _Built, trial: Trial) -> Trial:
    """A sieve's inputs may be larger than the case's, and then bring a limit of their own."""
    seconds = max(built.conditions.seconds or 0, trial.conditions.seconds or 0)
    return replace(trial, conditions=replace(built.conditions, seconds=seconds))


def _spread(challenges: Sequence[Challenge], most: int) -> Sequence[Challenge]:
    return challenges[:: max(1, math.ceil(len(challenges) / most))]
