"""Races between pipes, and the signals that can be added to order them: an event, a barrier, or a queue's own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...core.finding import Related
from ...core.kinds.ordering import MISSING_SYNC, PIPE_RACE
from ...core.messages import Message, listed, say, sentences
from ...core.pipes import QUEUE_EVENTS, Event, Pipe
from ...core.trace import Hazard
from ...core.trial import Outcome
from ...instrument.ascendc import api
from ...instrument.cpp.flow import storage_of
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call, Node
from ...instrument.rewrite.edits import Edit
from ...instrument.rewrite.events import barrier_for, beside, event_lines, queue_lines
from .candidate import Candidate, Situation, together

_BOUND_QUEUE_EVENT = Event(Pipe.MTE2, Pipe.MTE3)


@dataclass(frozen=True)
class Race:
    """Two calls on different pipes, of which the later in the source can run first."""

    event: Event  # that would order them
    earlier: Call
    later: Call
    statement: Node  # before which the wait goes

    @property
    def description(self) -> Message:
        return say(
            "{later} can overtake the {earlier} at line {line:line}",
            later=self.later.name,
            earlier=self.earlier.name,
            line=self.earlier.node.location,
        )

    @property
    def related(self) -> tuple[Related, ...]:
        return (Related(self.earlier.node.location, say("the {call} that must finish first", call=self.earlier.name)),)


@dataclass(frozen=True)
class Place:
    """An event beside a statement."""

    event: Event
    statement: Node
    is_after: bool = False
    tensor: Node | None = None  # whose EnQue and DeQue make the event, in place of flags

    def lines(self, situation: Situation, names: list[str], by_helper: bool = False) -> list[str]:
        if self.tensor:
            return queue_lines(situation.program, self.tensor)
        helpers = situation.with_headers if by_helper else None
        return event_lines(situation.program, self.event, self.statement, names, helpers)


@dataclass(frozen=True)
class Signal:
    """An event to add, and the race that suggested it."""

    place: Place
    race: Race = field(compare=False)


def races_in(situation: Situation, outcome: Outcome) -> list[Race]:
    """Returns the races of a run that change its output, or that may where nothing is traced."""
    races = []
    for hazard in outcome.hazards:
        if hazard.kind is not PIPE_RACE or not (hazard.is_error or hazard.is_predicted):
            continue
        earlier, later = situation.call(hazard.other), situation.call(hazard.site)
        if earlier and later:
            races.append(Race(hazard.event, earlier, later, _waiting_place(situation.program, hazard, earlier, later)))
    return races


def _waiting_place(program: Program, hazard: Hazard, earlier: Call, later: Call) -> Node:
    """Returns the later call's statement or, if the earlier one stands in a caller of its helper, that helper's."""
    caller = program.function_of(earlier.node)
    if caller is not None and caller is not program.function_of(later.node):
        for call in caller.node.calls():
            if program.callees(call.name, call.node) and any(map(call.node.spans, hazard.site.frames)):
                return call.node.statement
    return later.node.statement


def handover(program: Program, race: Race) -> Signal | None:
    """Returns the EnQue and DeQue that would order the race, if the tensor that is copied skips those of its queue."""
    is_load = race.event.source is Pipe.MTE2
    copy = race.earlier if is_load else race.later
    if copy.name not in api.COPIES or len(copy.arguments) < 2:
        return None
    tensor = copy.arguments[0 if is_load else 1]
    if not queue_lines(program, tensor):
        return None
    (queue,) = storage_of(program, tensor)
    declared = program.type_of(queue)
    events = [event for position, event in QUEUE_EVENTS.items() if position in declared.text]
    if race.event not in ([_BOUND_QUEUE_EVENT] if len(events) > 1 else events):
        return None
    # A tensor that is filled or emptied piece by piece is handed over once.
    statement, variable = copy.node.statement, program.base_of(tensor)
    other = race.later if is_load else race.earlier
    while (loop := statement.enclosing("for_statement")) and variable and not loop.contains(variable.declarator):
        if loop.contains(other.node) or not api.index_of(tensor):
            break
        statement = loop
    pieces = _run_of_copies(program, statement, tensor, is_load)
    statement = pieces[-1] if is_load else pieces[0]
    named = next(node for node, used in program.uses(statement) if used is variable)
    return Signal(Place(race.event, statement, is_after=is_load, tensor=named), race)


def _run_of_copies(program: Program, statement: Node, tensor: Node, is_load: bool) -> list[Node]:
    """Returns the statement with those around it that copy the same tensor in the same direction."""

    def is_alike(other: Node) -> bool:
        if api.called_by(other) not in api.COPIES:
            return False
        arguments = Call(other.children[0]).arguments
        return program.base_of(arguments[0 if is_load else 1]) is program.base_of(tensor)

    siblings = statement.parent.children if statement.parent and statement.in_block else [statement]
    first = last = siblings.index(statement)
    while first > 0 and is_alike(siblings[first - 1]):
        first -= 1
    while last + 1 < len(siblings) and is_alike(siblings[last + 1]):
        last += 1
    return siblings[first : last + 1]


def spellings(situation: Situation, places: Sequence[Place]) -> list[dict[Node, tuple[Edit, ...]]]:
    """Returns the edits beside each statement, with the kernel's own helpers and then without, if that differs.

    A helper may be out of reach, or take an id that is in use at that place.
    """
    found = []
    for by_helper in (True, False):
        names: list[str] = []
        insertions: dict[Node, list[tuple[list[str], Node, bool]]] = defaultdict(list)
        for place in places:
            insertions[place.statement].append(
                (place.lines(situation, names, by_helper), place.statement, place.is_after)
            )
        found.append({statement: beside(own) for statement, own in insertions.items()})
    return found[:1] if found[0] == found[1] else found


def adding(situation: Situation, signals: Sequence[Signal]) -> Iterator[Candidate]:
    """Yields each spelling of the signals as a candidate, with a part for each statement that gets any."""
    for spelling in spellings(situation, [signal.place for signal in signals]):
        parts = []
        for statement, edits in spelling.items():
            own = [signal for signal in signals if signal.place.statement is statement]
            race, message = own[0].race, _mistake(situation.program, own[0])
            change = _change([signal.place for signal in own])
            parts.append(Candidate(MISSING_SYNC, race.statement.location, message, change, edits, related=race.related))
        yield replace(together(parts), change=_change([signal.place for signal in signals]))


def _mistake(program: Program, signal: Signal) -> Message:
    race, tensor = signal.race, signal.place.tensor
    if tensor and signal == handover(program, race):
        return say("{race}: `{tensor}` skips its queue's EnQue and DeQue.", race=race.description, tensor=tensor.code)
    if barrier := barrier_for(race.event):
        return say("{race}: {barrier} is missing between them.", race=race.description, barrier=barrier)
    return say("{race}: the event {event} is missing between them.", race=race.description, event=race.event)


def _change(places: Sequence[Place]) -> Message:
    changes = []
    if tensors := dict.fromkeys(f"`{place.tensor.code}`" for place in places if place.tensor):
        changes.append(say("Pass {tensors} through EnQue and DeQue.", tensors=listed(tensors, " and ")))
    events = list(dict.fromkeys(place.event for place in places if not place.tensor))
    if flags := [event for event in events if not barrier_for(event)]:
        changes.append(say("Set and wait for {events}.", events=listed(flags, " and ")))
    if barriers := [barrier for barrier in map(barrier_for, events) if barrier]:
        changes.append(say("Add {barriers}.", barriers=listed(barriers, " and ")))
    return sentences(*changes)
