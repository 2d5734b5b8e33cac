"""What one block did, pipe by pipe and core by core.

Each chart is part of a run of the emulator, in the order in which it took place, with one column for each call. So it
is a schedule that the kernel's own synchronisation allows.
"""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from ....core.cores import block_index, is_cube_beside_vectors
from ....core.evidence import Timelines
from ....core.kinds.ordering import PIPE_RACE
from ....core.messages import Message, say, sentences
from ....core.pipes import Pipe
from ....core.trace import Execution, Hazard
from ....instrument.ascendc.cube import CROSS_CORE_FLAGS
from ....instrument.rewrite.events import barrier_for
from ...report.drawings import Bar, Drawing

_MOST_BETWEEN = 5  # calls between the two that race, so that their labels fit
_MOST_OF_A_BLOCK = 48
_FILLED = 0.97  # of a column, which leaves a gap before the next
_ORDER_OF_FLOW = (Pipe.S, Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX, Pipe.V, Pipe.MTE3)


def draw_timelines(timelines: Timelines) -> list[Drawing]:
    """Returns the two orders of a race, and for several cores the start of their work."""
    in_order, turned = _placed(timelines.in_order), _placed(timelines.turned)
    drawings = _draw_race(in_order, turned, timelines.race) if timelines.race else []
    if len({step.core for step in in_order}) > 1:
        shown = _calls(in_order)[:_MOST_OF_A_BLOCK]
        caption = say(
            "The first calls of one block, in an order that its flags allow. A flag between cores is amber: "
            "S sets it, and W has waited for it. The numbers are lines."
        )
        drawings.append(_draw(shown, shown, (), caption, is_labelled=False))
    return drawings


def _placed(steps: list[Execution]) -> list[Execution]:
    """Keeps the steps on the user's lines, and counts the visits of flags, which the engine does not."""
    flags: Counter[tuple[int, int]] = Counter()
    placed = []
    for step in steps:
        if step.api in CROSS_CORE_FLAGS:
            flags[step.core, step.site.key] += 1
            step = replace(step, visit=-flags[step.core, step.site.key])
        if step.site.location:
            placed.append(step)
    return placed


def _identity(step: Execution) -> tuple[int, int, int]:
    return step.core, step.site.key, step.visit


def _calls(steps: list[Execution]) -> list[Execution]:
    """Keeps one instruction of each call, since a high-level one is many."""
    groups = groupby(steps, lambda step: (step.core, step.site.location, step.pipe, step.api in CROSS_CORE_FLAGS))
    return [list(group)[-1] for _, group in groups]


def _draw_race(in_order: list[Execution], turned: list[Execution], race: Hazard) -> list[Drawing]:
    """Draws the first two of the race's instructions that change places, and the same few calls between them."""
    turn = {_identity(step): place for place, step in enumerate(turned)}
    steps = [step for step in in_order if _identity(step) in turn]
    if (pair := _first_swap(steps, turn, race)) is None:
        return []
    first, last = steps[pair[0]], steps[pair[1]]
    between = [step for step in _calls(steps[pair[0] + 1 : pair[1]]) if step.core in (first.core, last.core)]
    shown = [first, *between[-_MOST_BETWEEN:], last]
    written = say("As written: {later} after {earlier}.", later=last.api, earlier=first.api)
    if race.kind is PIPE_RACE:
        as_run = say(
            "As the device may run it, with no {event} to hold the {pipe} pipe back.",
            event=barrier_for(race.event) or race.event,
            pipe=race.event.target,
        )
    else:
        as_run = say("As the device may run it, since no flag holds the other core back.")
    return [
        _draw(shown, shown, (first, last), sentences(written, say("Time runs to the right, and is not to scale."))),
        _draw(sorted(shown, key=lambda step: turn[_identity(step)]), shown, (first, last), as_run),
    ]


def _first_swap(steps: list[Execution], turn: dict[tuple[int, int, int], int], race: Hazard) -> tuple[int, int] | None:
    """Returns the places of two instructions, one from each end of the race, that the other schedule has reversed."""
    assert race.other is not None
    ends = [(race.other.key, race.site.key)]
    if race.kind is not PIPE_RACE:
        ends.append((race.site.key, race.other.key))
    turns = [turn[_identity(step)] for step in steps]
    for earlier_key, later_key in ends:
        latest: list[int] = []  # places of the earlier end, of which each has its turn after all before it
        for place, step in enumerate(steps):
            if race.kind is PIPE_RACE and step.core != race.core:
                continue
            has_overtaken = bool(latest) and turns[latest[-1]] > turns[place]
            if step.site.key == later_key and has_overtaken:
                return next(one for one in latest if turns[one] > turns[place]), place
            if step.site.key == earlier_key and not has_overtaken:
                latest.append(place)
    return None


def _draw(
    steps: list[Execution],
    all_rows: list[Execution],
    racing: tuple[Execution, ...],
    caption: Message,
    is_labelled: bool = True,
) -> Drawing:
    lanes = sorted(
        {(step.core, step.pipe) for step in all_rows},
        key=lambda lane: (not is_cube_beside_vectors(lane[0]), lane[0], _ORDER_OF_FLOW.index(lane[1])),
    )
    has_several_cores = len({core for core, _ in lanes}) > 1
    rows: list[str | Message] = [
        f"{_name_of(core)} {pipe}" if has_several_cores else pipe.value for core, pipe in lanes
    ]
    bars = []
    for column, step in enumerate(steps):
        line = step.site.location.line if step.site.location else 0
        style, label = "step", str(line)
        if any(step is one for one in racing):
            style = "racing"
        elif step.api in CROSS_CORE_FLAGS:
            style, label = "flag", "S" if step.api == "CrossCoreSetFlag" else "W"
        bars.append(
            Bar(
                row=lanes.index((step.core, step.pipe)),
                start=column / len(steps),
                width=_FILLED / len(steps),
                style=style,
                label=f"{step.api.removeprefix('CrossCore')} :{line}" if is_labelled else label,
                title=say("{api}, line {line}", api=step.api, line=line),
            )
        )
    return Drawing(caption, rows, bars)


def _name_of(core: int) -> str:
    return f"{'AIC' if is_cube_beside_vectors(core) else 'AIV'} {block_index(core)}"
