"""A race between pipes is closed by the one event that orders them, or by moving the event that was meant to."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator

from ....core.finding import Related
from ....core.kinds.ordering import FLAG_LEFT_SET, MISSING_SYNC, PIPE_RACE
from ....core.messages import listed, say
from ....core.pipes import COPY_PIPES, QUEUE_EVENTS, Event
from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import insert_after, insert_before, remove, replace
from ....instrument.rewrite.events import barrier_for
from ..candidate import Candidate, Situation
from ..signals import Place, Race, Signal, adding, handover, races_in, spellings

_MOST_RACES = 4  # for which a misplaced or misdeclared signal is looked for
_POSITIONS = (*QUEUE_EVENTS, "VECCALC")  # that a queue may be declared with


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields repairs of the signals that the kernel has, then new ones, then those that the sync experiment found.

    Where the races were traced, the new ones are only a fallback for the search of the fewest.
    """
    program, races = situation.program, races_in(situation, situation.evidence.baseline)
    for race in races[:_MOST_RACES]:
        yield from _move_signal(program, race, races)
        yield from _redeclare_queue(program, race)
        yield from _add_wait(situation, race)
    is_traced = bool(races) and not any(hazard.is_predicted for hazard in situation.hazards(PIPE_RACE))
    guesses = [candidate for signals in _sets_to_close(program, races) for candidate in adding(situation, signals)]
    for candidate in (*guesses, *_from_experiment(situation)):
        yield dataclasses.replace(candidate, is_large=is_traced)


def _is_flag(call: Call, name: str, event: Event) -> bool:
    return call.name == name and api.event_of(call) == str(event)


def _move_signal(program: Program, race: Race, races: list[Race]) -> Iterator[Candidate]:
    """Moves a signal that is given before the work is done, or that is awaited only after the next has begun."""
    function = program.function_of(race.earlier.node)
    to_cover = [
        other.earlier.node
        for other in races
        if other.event == race.event and program.function_of(other.earlier.node) is function
    ]
    last_to_cover = max(to_cover, key=lambda node: node.start)
    overtaker = Related(race.later.node.location, say("the {call} that overtakes it", call=race.later.name))
    for call in program.kernel_calls:
        statement = call.node.statement
        if statement.kind != "expression_statement":
            continue
        if _is_flag(call, "SetFlag", race.event) or _hands_over(program, call, race.earlier):
            work = _sibling_holding(statement, last_to_cover)
            if work is None or statement.start >= work.start:
                continue
            message = say(
                "This {signal} comes before the {call} that it should cover.", signal=call.name, call=race.earlier.name
            )
            change = say("Move it after line {line:line}.", line=work.location)
            insertion = insert_after(work, [statement.text])
        elif _is_flag(call, "WaitFlag", race.event):
            work = _sibling_holding(statement, race.later.node)
            if work is None or statement.start <= work.start:
                continue
            message = say("This WaitFlag comes after the {call} that it should hold back.", call=race.later.name)
            change = say("Move it before line {line:line}.", line=work.location)
            insertion = insert_before(work, [statement.text])
        else:
            continue
        edits = (remove(statement), *insertion)
        yield Candidate(MISSING_SYNC, statement.location, message, change, edits, related=(*race.related, overtaker))


def _sibling_holding(statement: Node, node: Node) -> Node | None:
    siblings = statement.parent.children if statement.parent else []
    return next((sibling for sibling in siblings if sibling.contains(node)), None)


def _hands_over(program: Program, call: Call, user: Call) -> bool:
    """Tells whether the call gives one of the user's tensors to its queue, which then signals for it."""
    if call.name not in ("FreeTensor", "EnQue") or not call.arguments:
        return False
    tensor = program.base_of(call.arguments[0])
    return tensor is not None and any(program.base_of(argument) is tensor for argument in user.arguments)


def _redeclare_queue(program: Program, race: Race) -> Iterator[Candidate]:
    """Changes a queue's declaration. Its position alone picks its events, so the wrong one protects nothing."""
    copy = race.later if race.later.name in api.COPIES else race.earlier
    queues = {storage for argument in copy.arguments[:2] for storage in storage_of(program, argument)}
    for queue in sorted(queues, key=lambda variable: variable.declarator.start):
        declared = program.type_of(queue)
        position = next((node for node in declared.walk() if not node.children and node.text in _POSITIONS), None)
        if declared.name != "TQue" or position is None:
            continue
        if set(race.event) == set(COPY_PIPES):
            yield _bind_queue(queue, declared, position, race)
        for wanted, event in QUEUE_EVENTS.items():
            if race.event in (event, event.reverse) and position.text != wanted:
                message = say(
                    "`{queue}` is a {position} queue, so it never sets {event}, and {race}.",
                    queue=queue.name,
                    position=position.text,
                    event=race.event,
                    race=race.description,
                )
                change = say("Make it a {position} queue.", position=wanted)
                edits = (replace(position, wanted),)
                yield Candidate(MISSING_SYNC, declared.location, message, change, edits, related=race.related)


def _bind_queue(queue: Variable, declared: Node, position: Node, race: Race) -> Candidate:
    """Turns a TQue into a TQueBind, whose events lead from the copy in to the copy out."""
    name = next(node for node in declared.walk() if node.text == "TQue")
    argument = declared.find("template_argument_list")[0].children[0]
    scope = argument.text.removesuffix(position.text)
    return Candidate(
        MISSING_SYNC,
        declared.location,
        say("`{queue}` leads from one copy straight to another, which a TQue does not order.", queue=queue.name),
        say("Make it a TQueBind."),
        (replace(name, "TQueBind"), replace(argument, f"{scope}VECIN, {scope}VECOUT")),
        related=race.related,
    )


def _add_wait(situation: Situation, race: Race) -> Iterator[Candidate]:
    """Waits for a flag that is set, and that nobody waits for."""
    for hazard in situation.hazards(FLAG_LEFT_SET):
        signal = situation.program.call_at(hazard.site.location, "SetFlag")
        if signal is None or not _is_flag(signal, "SetFlag", race.event):
            continue
        wait = signal.node.text.replace("SetFlag", "WaitFlag") + ";"
        message = say(
            "{race}: nothing waits for the {event} flag set at line {line:line}.",
            race=race.description,
            event=race.event,
            line=signal.node.location,
        )
        change, edits = say("Add `{code}`", code=wait), tuple(insert_before(race.statement, [wait]))
        yield Candidate(MISSING_SYNC, race.statement.location, message, change, edits, related=race.related)


def _sets_to_close(program: Program, races: list[Race]) -> list[tuple[Signal, ...]]:
    """Lists ever larger sets of signals.

    One wait serves all that follows it on that pipe, so the first race of each event is usually enough.
    """
    if not races:
        return []
    one_per_event = _first_of_each(races, lambda race: race.event)
    one_per_call = _first_of_each(races, lambda race: (race.event, race.later))
    within_helpers = tuple(dataclasses.replace(race, statement=race.later.node.statement) for race in one_per_call)
    sets = []
    for chosen in (races[:1], one_per_event, one_per_call, within_helpers):
        signals = (handover(program, race) or Signal(Place(race.event, race.statement), race) for race in chosen)
        sets.append(tuple(dict.fromkeys(signals)))
    return list(dict.fromkeys(sets))


def _first_of_each(races: list[Race], key: Callable[[Race], Hashable]) -> tuple[Race, ...]:
    """Keeps the first race of each key. They come in the order of each key's last race."""
    backwards = {key(race): race for race in reversed(races)}
    return tuple(reversed(backwards.values()))


def _from_experiment(situation: Situation) -> Iterator[Candidate]:
    """Adds the events that the sync experiment has seen to work. It does not know which instructions race."""
    program, needed = situation.program, situation.evidence.needed_events
    places = []
    for need in needed:
        if call := program.call_at(need.location, *api.INSTRUCTIONS):
            places.append(Place(need.event, call.node.statement, need.is_after))
    if not places:
        return
    names = listed(dict.fromkeys(barrier_for(need.event) or str(need.event) for need in needed), " and ")
    if needed[0].is_after:
        message = say("{events} is missing after this call.", events=names)
    else:
        message = say("{events} is missing before this call.", events=names)
    change = say("Add {events}.", events=names)
    for spelling in spellings(situation, places):
        edits = tuple(edit for own in spelling.values() for edit in own)
        yield Candidate(MISSING_SYNC, needed[0].location, message, change, edits)
