"""Experiment B: a full barrier between the stages; then the fewest that do, and the event that each stands for.

PIPE_ALL is an experiment, never the fix.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

from ...core.errors import BuildError
from ...core.evidence import Evidence, Experiment, NeededEvent
from ...core.kinds.ordering import PIPE_RACE
from ...core.messages import Message, listed, say, say_count, sentences, verbatim
from ...core.pipes import CUBE_STAGES, VECTOR_STAGES, Event, Pipe
from ...core.shrinking import minimal_set
from ...core.trace import Hazard
from ...core.trial import Backend, Conditions, Trial
from ...instrument.ascendc import api, cube
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.edits import apply
from ...instrument.rewrite.events import barrier_for, beside, event_lines

NAME = "sync"
_BARRIER = "AscendC::PipeBarrier<PIPE_ALL>();"
_CHOICE_BITS = 30  # that a build's `choice`, a signed 32-bit number, can be relied on to hold
_MOST_NAMED = 3  # barriers; with more, no event is looked for in the place of each


@dataclass(frozen=True)
class _StageGap:
    """A place between stages, just before or just after a statement."""

    statement: Node
    is_after: bool

    @property
    def description(self) -> Message:
        if self.is_after:
            return say("after {place}", place=self.statement.location.short)
        return say("before {place}", place=self.statement.location.short)


class _GapTrials:
    """Runs the failing case with lines put into gaps of the kernel."""

    def __init__(self, backend: Backend, program: Program, evidence: Evidence, gaps: list[_StageGap]) -> None:
        self._backend, self._program, self._case = backend, program, evidence.case
        # On the emulator one build serves every subset, since a bit of its `choice` switches each barrier.
        self._bits: dict[_StageGap, int] = {}
        if backend.is_emulated and len(gaps) <= _CHOICE_BITS:
            self._bits = {gap: 1 << bit for bit, gap in enumerate(gaps)}

    def passes_with_barriers(self, gaps: list[_StageGap]) -> bool:
        if not self._bits:
            return self.passes_with_lines({gap: [_BARRIER] for gap in gaps})
        switched = {gap: [f"if (ascend_emu::choice & {bit}) {{ {_BARRIER} }}"] for gap, bit in self._bits.items()}
        return self.passes_with_lines(switched, choice=sum(self._bits[gap] for gap in gaps))

    def passes_with_lines(self, lines: dict[_StageGap, list[str]], choice: int = 0) -> bool:
        edits = beside([(text, gap.statement, gap.is_after) for gap, text in lines.items()])
        sources = apply(self._program.sources, edits)
        (outcome,) = self._backend.replay(sources, self._case, [Trial(Conditions(choice=choice))])
        return outcome.passed


def full_barriers(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    """Runs the case with a barrier on both sides of every call that can race, and narrows them down if it passes."""
    # With automatic events, every pair of instructions that can race has a copy on one side.
    if cube.calls_in(program):
        fenced, change = api.INSTRUCTIONS, say("PIPE_ALL around every copy, vector call and call of the Cube")
    elif _has_automatic_events(evidence):
        fenced, change = api.COPIES, say("PIPE_ALL around every copy")
    else:
        fenced, change = (*api.COPIES, *api.VECTOR), say("PIPE_ALL around every copy and vector call")
    gaps = sorted(_gaps_around(program, fenced), key=lambda gap: _distance_to_race(gap, _races(evidence)))
    if not gaps:
        return Experiment(NAME, "not-applicable", say("The kernel has no copy to put barriers around."))
    trials = _GapTrials(backend, program, evidence, gaps)
    try:
        if not trials.passes_with_barriers(gaps):
            conclusion = say("It fails with {barriers} too.", barriers=change)
            return Experiment(NAME, "still-fails", conclusion, change, ruled_out=say("a missing event within a core"))
        conclusion = say("It passes with {barriers}.", barriers=change)
        if not evidence.baseline.passed:
            conclusion = sentences(conclusion, _narrow_down(trials, program, evidence, gaps))
    except BuildError:
        return Experiment(NAME, "not-applicable", say("The kernel does not compile with barriers around its copies."))
    return Experiment(NAME, "passes", conclusion, change, ruled_out=say("the formula, the offsets and the lengths"))


def _has_automatic_events(evidence: Evidence) -> bool:
    return all(launch.auto_sync for launch in evidence.baseline.launches)


def _races(evidence: Evidence) -> list[Hazard]:
    """Lists the races between pipes that are known or thought to change an output."""
    races = [hazard for hazard in evidence.baseline.hazards if hazard.kind is PIPE_RACE]
    return [race for race in races if race.is_error or race.is_predicted]


def _gaps_around(program: Program, fenced: Collection[str]) -> list[_StageGap]:
    """Lists the gaps before and after the calls of these names. Two such calls in a row share one."""
    statements = list(dict.fromkeys(call.node.statement for call in program.kernel_calls if call.name in fenced))
    gaps = [_StageGap(statement, is_after=False) for statement in statements]
    for statement in statements:
        siblings = statement.parent.children if statement.parent and statement.in_block else []
        following = next((sibling for sibling in siblings if sibling.start > statement.start), None)
        if following not in statements:
            gaps.append(_StageGap(statement, is_after=True))
    return gaps


def _distance_to_race(gap: _StageGap, races: list[Hazard]) -> float:
    """Returns how many lines lie between the gap and the next instruction that overtakes another."""
    place = gap.statement.location
    line = place.line + 0.5 if gap.is_after else place.line
    distances = []
    for race in races:
        overtaker = race.site.location
        if overtaker and overtaker.file == place.file and overtaker.line >= line:
            distances.append(overtaker.line - line)
    return min(distances, default=math.inf)


def _narrow_down(trials: _GapTrials, program: Program, evidence: Evidence, gaps: list[_StageGap]) -> Message:
    """Finds the fewest barriers that do, and adds the events that can stand in for them to the evidence.

    The gaps come likeliest first.
    """
    if _races(evidence) and trials.passes_with_barriers(gaps[:1]):
        needed = gaps[:1]
    else:
        needed = minimal_set(gaps, trials.passes_with_barriers)
    needed.sort(key=lambda gap: gap.statement.location)
    if len(needed) > _MOST_NAMED:
        return say(
            "It needs {needed} of the {total} barriers, the first {place}.",
            needed=len(needed),
            total=len(gaps),
            place=needed[0].description,
        )
    barriers = say_count(
        "Of {count} barrier, it needs only {needed}.",
        "Of {count} barriers, it needs only {needed}.",
        len(gaps),
        needed=listed((say("the one {place}", place=gap.description) for gap in needed), " and "),
    )
    events = _replace_with_events(trials, program, needed, _event_options(evidence))
    if events is None:
        return sentences(barriers, say("No single event does in its place."))
    evidence.needed_events = events
    names = listed((_describe_event(need.event) for need in events), " and ")
    return sentences(barriers, say("What belongs there is {events}, with which it passes too.", events=names))


def _event_options(evidence: Evidence) -> list[tuple[Event, ...]]:
    """Lists what to try in a barrier's place: the races' own events, then those between pipes, then within one."""
    known = tuple(dict.fromkeys(race.event for race in _races(evidence)))
    pipes = VECTOR_STAGES if _has_automatic_events(evidence) else (*VECTOR_STAGES, Pipe.S)
    if any(launch.cubes and not launch.lanes for launch in evidence.baseline.launches):
        pipes = CUBE_STAGES
    options: list[tuple[Event, ...]] = [(event,) for event in known]
    if known:
        # A barrier may stand for two events at once, such as one for the input's buffer and one for the output's.
        options.append(known)
    options += [(Event(source, target),) for source in pipes for target in pipes if source is not target]
    options += [(Event(pipe, pipe),) for pipe in VECTOR_STAGES]
    return list(dict.fromkeys(options))


def _replace_with_events(
    trials: _GapTrials, program: Program, gaps: list[_StageGap], options: list[tuple[Event, ...]]
) -> list[NeededEvent] | None:
    """Puts events in the place of each barrier in turn. Returns None if no option will do for one of them."""
    lines = {gap: [_BARRIER] for gap in gaps}
    declared: list[str] = []
    found: list[NeededEvent] = []
    for gap in gaps:
        for events in options:
            replacement = [line for event in events for line in event_lines(program, event, gap.statement, declared)]
            if trials.passes_with_lines(lines | {gap: replacement}):
                lines[gap] = replacement
                found += [NeededEvent(event, gap.statement.location, gap.is_after) for event in events]
                break
        else:
            return None
    return found


def _describe_event(event: Event) -> Message:
    if barrier := barrier_for(event):
        return verbatim(barrier)
    return say("the event {event}", event=event)
