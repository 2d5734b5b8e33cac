"""A race between pipes is closed by the one event that orders them, or by moving the event that was meant to."""

from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import replace as replace_fields

from ....core.finding import Related
from ....core.trace import Hazard
from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import insert_after, insert_before, remove, replace
from ....instrument.rewrite.events import barrier_for, event_edits
from ..candidate import Candidate, Situation

_POSITIONS = {"MTE2_V": "VECIN", "V_MTE2": "VECIN", "V_MTE3": "VECOUT", "MTE3_V": "VECOUT"}


@dataclass(frozen=True)
class _Race:
    event: str
    earlier: Call
    later: Call
    statement: Node  # where the wait goes

    @property
    def story(self) -> str:
        return f"{self.later.name} can overtake the {self.earlier.name} at line {self.earlier.node.location.line}"

    @property
    def barrier(self) -> str | None:
        return barrier_for(self.event)

    @property
    def related(self) -> tuple[Related, ...]:
        return (Related(self.earlier.node.location, f"the {self.earlier.name} that must finish first"),)


def propose(situation: Situation) -> Iterator[Candidate]:
    races = []
    for hazard in situation.hazards("pipe-race"):
        earlier, later = situation.call(hazard.other), situation.call(hazard.site)
        if (hazard.is_error or hazard.is_predicted) and earlier and later:
            races.append(
                _Race(
                    f"{hazard.facts['from']}_{hazard.facts['to']}",
                    earlier,
                    later,
                    _waiting_place(situation.program, hazard, earlier, later),
                )
            )
    if races:
        yield from _for_races(situation, races)
    yield from _from_experiment(situation)


def _waiting_place(program: Program, hazard: Hazard, earlier: Call, later: Call) -> Node:
    """Before the helper that holds the later instruction, if the earlier one stands in the helper's caller."""
    home = program.function_of(earlier.node)
    if home is None or home is program.function_of(later.node):
        return later.node.statement
    helpers = (call for call in home.node.calls() if program.callees(call.name, call.node))
    return next((c.node.statement for c in helpers if any(map(c.node.spans, hazard.site.frames))), later.node.statement)


def _from_experiment(situation: Situation) -> Iterator[Candidate]:
    """The sync experiment has shown what works where, though not which instructions race."""
    program, needed = situation.program, situation.evidence.needed_events
    calls = [program.call_at(need.location, *api.COPIES, *api.VECTOR) for need in needed]
    places = [
        (need.event, call.node.statement, need.is_after) for need, call in zip(needed, calls, strict=True) if call
    ]
    if places:
        names = " and ".join(dict.fromkeys(barrier_for(need.event) or need.event for need in needed))
        message = f"{names} is missing {'after' if needed[0].is_after else 'before'} this call."
        yield Candidate("missing-sync", needed[0].location, message, f"Add {names}.", event_edits(program, places))


def _for_races(situation: Situation, races: list[_Race]) -> Iterator[Candidate]:
    program = situation.program
    for race in races[:4]:
        yield from _moved_statements(program, race, races)
        yield from _turned_queue(program, race)
        yield from _missing_wait(situation, race)
    # One wait serves all that follows it on that pipe, so the first of each event is usually enough.
    first_of_each = list({race.event: race for race in reversed(races)}.values())[::-1]
    every = list({(race.event, race.later): race for race in reversed(races)}.values())[::-1]
    options = [races[:1], first_of_each, every, [replace_fields(r, statement=r.later.node.statement) for r in every]]
    for chosen in (option for index, option in enumerate(options) if option not in options[:index]):
        events = " and ".join(dict.fromkeys(race.event for race in chosen if not race.barrier))
        barriers = " and ".join(dict.fromkeys(race.barrier for race in chosen if race.barrier))
        first = chosen[0]
        message = f"{first.story}: {first.barrier or f'the event {first.event}'} is missing between them."
        yield Candidate(
            "missing-sync",
            first.statement.location,
            message,
            " ".join([f"Set and wait for {events}."] * bool(events) + [f"Add {barriers}."] * bool(barriers)),
            event_edits(program, list({(race.event, race.statement, False): None for race in chosen})),
            first.related,
        )


def _moved_statements(program: Program, race: _Race, races: list[_Race]) -> Iterator[Candidate]:
    """A signal that is given before the work is done, or awaited only after the next has begun."""
    last = max(
        (
            r.earlier.node
            for r in races
            if r.event == race.event and program.function_of(r.earlier.node) is program.function_of(race.earlier.node)
        ),
        key=lambda node: node.start,
    )
    for call in program.kernel_calls:
        statement = call.node.statement
        if statement.kind != "expression_statement" or statement.parent is None:
            continue
        signals = (call.name == "SetFlag" and api.event_of(call) == race.event) or _hands_over(
            program, call, race.earlier
        )
        awaits = call.name == "WaitFlag" and api.event_of(call) == race.event
        place = last if signals else race.later.node
        beside = next((other for other in statement.parent.children if other.contains(place)), None)
        if beside and signals and statement.start < beside.start:
            edits, when = (
                insert_after(beside, [statement.text]),
                f"comes before the {race.earlier.name} that it should cover",
            )
        elif beside and awaits and statement.start > beside.start:
            edits, when = (
                insert_before(beside, [statement.text]),
                f"comes after the {race.later.name} that it should hold back",
            )
        else:
            continue
        related = (*race.related, Related(race.later.node.location, f"the {race.later.name} that overtakes it"))
        change = f"Move it {'after' if signals else 'before'} line {beside.location.line}."
        yield Candidate(
            "missing-sync",
            statement.location,
            f"This {call.name} {when}.",
            change,
            (remove(statement), *edits),
            related,
        )


def _hands_over(program: Program, call: Call, user: Call) -> bool:
    if call.name not in ("FreeTensor", "EnQue") or not call.arguments:
        return False
    return program.base_of(call.arguments[0]) in {program.base_of(argument) for argument in user.arguments} - {None}


def _missing_wait(situation: Situation, race: _Race) -> Iterator[Candidate]:
    """The flag is set, and nobody waits for it."""
    for hazard in situation.hazards("flag-left-set"):
        signal = situation.program.call_at(hazard.site.location, "SetFlag")
        if signal and api.event_of(signal) == race.event:
            wait = signal.node.text.replace("SetFlag", "WaitFlag") + ";"
            message = f"{race.story}: nothing waits for the {race.event} flag set at line {signal.node.location.line}."
            edits = tuple(insert_before(race.statement, [wait]))
            yield Candidate("missing-sync", race.statement.location, message, f"Add `{wait}`", edits, race.related)


def _turned_queue(program: Program, race: _Race) -> Iterator[Candidate]:
    """A queue's position alone picks its events, so one declared for the other direction protects nothing."""
    copy = race.later if race.later.name in api.COPIES else race.earlier
    wanted = _POSITIONS.get(race.event)
    for queue in {home for argument in copy.arguments[:2] for home in storage_of(program, argument)}:
        kind = program.type_of(queue)
        place = kind.location
        declared: list[Node] = [n for n in kind.walk() if not n.children and n.text in ("VECIN", "VECOUT", "VECCALC")]
        if race.event in ("MTE2_MTE3", "MTE3_MTE2") and kind.name == "TQue" and declared:
            (name,) = (node for node in kind.walk() if node.text == "TQue")
            position = kind.find("template_argument_list")[0].children[0]
            scope = position.text.removesuffix(declared[0].text)
            message = f"`{queue.name}` leads from one copy straight to another, which a TQue does not order."
            edits = replace(name, "TQueBind"), replace(position, f"{scope}VECIN, {scope}VECOUT")
            yield Candidate("missing-sync", place, message, "Make it a TQueBind.", edits, race.related)
        if wanted and kind.name == "TQue" and declared and declared[0].text != wanted:
            message = f"`{queue.name}` is a {declared[0].text} queue, so it never sets {race.event}, and {race.story}."
            edits = (replace(declared[0], wanted),)
            yield Candidate("missing-sync", place, message, f"Make it a {wanted} queue.", edits, race.related)
