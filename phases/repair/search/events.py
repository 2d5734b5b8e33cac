"""Looks for the fewest events that order every race which matters.

One event often orders several races, and two may order a third between them, which the source does not show. So the
places where an event could go are compiled into one build, each behind a switch, and a run in program order tells
which races a set of them leaves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from ....core.errors import BuildError
from ....core.kinds.ordering import PIPE_RACE
from ....core.pipes import Event, Pipe
from ....core.trace import Hazard
from ....core.trial import Backend, Conditions, Outcome, Schedule, Trial
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.choices import MOST_SWITCHES, switching, with_switches
from ..candidate import Candidate, Situation
from ..signals import Place, Race, Signal, adding, handover, races_in
from .budget import JOB, KERNEL_BUILD, Budget, price_of_trial

_MOST_BUILDS = 4  # one more is needed for races that others had hidden, or that found no room among the switches
# The trials of one step are cut to about so many of the budget's seconds, but never to fewer than so many.
_SECONDS_PER_STEP, _FEWEST_PER_STEP = 3.0, 6

RaceKey = tuple[object, ...]


def fewest_events(backend: Backend, situation: Situation, budget: Budget) -> Iterator[Candidate]:
    """Yields the spellings of a set of signals that leaves no race which changes the output, if it finds one."""
    outcome = situation.evidence.baseline
    races = first_races = races_in(situation, outcome)
    chosen: list[Signal] = []
    targets: set[RaceKey] = set()
    for _ in range(_MOST_BUILDS):
        if not races:
            break
        targets |= {_key(hazard) for hazard in outcome.hazards if hazard.kind is PIPE_RACE and hazard.is_error}
        options = list(dict.fromkeys([*chosen, *_options(situation.program, races)]))[:MOST_SWITCHES]
        switches = _Switches(backend, situation, budget, options, targets)
        try:
            better = switches.fewest(chosen)
            if better == chosen:
                return
            chosen, outcome = better, switches.under_every_schedule(better)
        except BuildError:
            return
        races = races_in(situation, outcome)
    if chosen and not races:
        # The finding stays at the first race, as that is the one that the run reports.
        queued = handover(situation.program, first_races[0])
        first, *others = sorted(chosen, key=lambda signal: (signal != queued, signal.place.tensor is not None))
        for candidate in adding(situation, [replace(first, race=first_races[0]), *others]):
            yield replace(candidate, parts=())  # none can be spared


def _key(race: Hazard) -> RaceKey:
    return race.event, race.other.frames if race.other else (), race.site.frames


def _options(program: Program, races: Sequence[Race]) -> list[Signal]:
    """Lists the signals to choose from. Of two that order as much, the one that comes first is taken.

    That is the queue's own, and then the race's own event, as seldom and as late as possible. The last ones hold up
    more than their race needs: the next load, from which all else follows, or the scalar unit, which issues everything.
    """
    found = [signal for race in races if (signal := handover(program, race))]
    found += [Signal(Place(race.event, _outside_loops(race)), race) for race in races]
    found += [Signal(Place(race.event, race.statement), race) for race in races]
    found += [Signal(Place(race.event, race.later.node.statement), race) for race in races]
    ends = [race for race in races if race.earlier.node.statement.kind == "expression_statement"]
    found += [Signal(Place(race.event, race.earlier.node.statement, is_after=True), race) for race in ends]
    for target in (Pipe.MTE2, Pipe.S):
        for race in ends:
            if race.event.source is not target:
                place = Place(Event(race.event.source, target), race.earlier.node.statement, is_after=True)
                found.append(Signal(place, race))
    return [signal for signal in found if _takes_neighbours(signal.place.statement)]


def _outside_loops(race: Race) -> Node:
    """Returns the outermost loop around the waiting place that the earlier call is not in, or else that place."""
    loops = [holder for holder in race.statement.ancestors() if holder.kind in LOOPS]
    return next((loop for loop in reversed(loops) if not loop.contains(race.earlier.node)), race.statement)


def _takes_neighbours(statement: Node) -> bool:
    """Tells whether it stands by itself, and not in the head of a loop."""
    holder = statement.parent
    return holder is not None and holder.get("initializer") is not statement


class _Switches:
    """One build with a switch for each of some signals."""

    def __init__(
        self, backend: Backend, situation: Situation, budget: Budget, options: list[Signal], targets: set[RaceKey]
    ) -> None:
        self._backend, self._budget, self._options, self._targets = backend, budget, options, targets
        self._case, self._inputs = replace(situation.evidence.case, self_contained=True), situation.inputs
        self._fatal_kinds = situation.evidence.baseline.fatal_kinds
        self._price = price_of_trial(self._case, situation.evidence.baseline, ())
        self._most_trials = max(_FEWEST_PER_STEP, int(_SECONDS_PER_STEP / self._price))
        program, places = situation.program, [option.place for option in options]
        insertions = [(place.lines(situation, []), place.statement, place.is_after) for place in places]
        self._sources = with_switches(program.sources, insertions)
        budget.spend(KERNEL_BUILD.accepted)

    def fewest(self, start: list[Signal]) -> list[Signal]:
        """Returns signals that order as many of the races as any do, and of which none can be spared.

        A queue's are all kept, even if another tensor's happen to cover them.
        """
        queued = [option for option in self._options if option.place.tensor and option not in start]
        before, *counts = self._races_left([start, *([*start, option] for option in queued)])
        start = start + [option for option, count in zip(queued, counts, strict=True) if count < before]
        flags = [option for option in self._options if not option.place.tensor]
        chosen, left = self._greedy(start, [option for option in flags if option.place.event == option.race.event])
        chosen, left = self._greedy(chosen, flags) if left else (chosen, left)
        while smaller := self._one_fewer(chosen, flags, left):
            chosen = smaller
        return chosen

    def under_every_schedule(self, signals: list[Signal]) -> Outcome:
        (outcome,) = self._run([signals], schedule=None)
        return outcome

    def _greedy(self, start: list[Signal], options: list[Signal]) -> tuple[list[Signal], int]:
        """Adds the option that orders most, for as long as one orders any. Also returns how many races are left."""
        chosen = list(start)
        (left,) = self._races_left([chosen])
        untried = [option for option in options if option not in chosen]
        while left and untried:
            tried, untried = untried[: self._most_trials], untried[self._most_trials :]
            counts = self._races_left([[*chosen, option] for option in tried])
            if min(counts) < left:
                left = min(counts)
                chosen.append(tried[counts.index(left)])
                untried = [option for option in options if option not in chosen]
        return chosen, left

    def _one_fewer(self, chosen: list[Signal], options: list[Signal], left: int) -> list[Signal] | None:
        """Returns a set that orders as much with one signal left out, or with one in the place of two."""
        own = [signal for signal in reversed(chosen) if signal in options]
        sets = [[signal for signal in chosen if signal != spared] for spared in own if len(chosen) > 1]
        exchanges = [
            [*(signal for signal in chosen if signal not in pair), option]
            for option in options
            for pair in combinations(own, 2)
            if option not in chosen and option.place.event.source in (signal.place.event.source for signal in pair)
        ]
        for batch in (sets, exchanges[: self._most_trials]):
            for signals, count in zip(batch, self._races_left(batch), strict=True):
                if count <= left:
                    return signals
        return None

    def _races_left(self, sets: Sequence[list[Signal]]) -> list[int]:
        """Counts the races that each set leaves. One that stops the kernel counts as worse than none."""
        counts = []
        for outcome in self._run(sets, Schedule()):
            seen = {_key(hazard) for hazard in outcome.hazards if hazard.kind is PIPE_RACE}
            is_broken = not outcome.launches or outcome.fatal_kinds != self._fatal_kinds
            counts.append(len(self._targets) + 1 if is_broken else len(seen & self._targets))
        return counts

    def _run(self, sets: Sequence[list[Signal]], schedule: Schedule | None) -> list[Outcome]:
        if not sets:
            return []
        self._budget.spend(JOB + len(sets) * self._price)
        choices = [switching(map(self._options.index, signals)) for signals in sets]
        trials = [Trial(Conditions(schedule, choice=choice), self._inputs, detail=True) for choice in choices]
        return self._backend.replay(self._sources, self._case, trials)
