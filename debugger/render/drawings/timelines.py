"""A race between pipes as two timelines: the order that was written, and one that the device may take."""

from itertools import groupby

from ....core.messages import Message, say, sentences
from ....core.pipes import VECTOR_STAGES, Pipe
from ....core.trace import Hazard, Instruction, Launch
from ....instrument.rewrite.events import barrier_for
from ...report.drawings import Bar, Drawing

_MOST_BETWEEN = 7  # instructions between the two that race, so that their labels fit
_FILLED = 0.97  # of an instruction's unit of time, which leaves a gap before the next


def draw_timelines(launch: Launch, race: Hazard) -> tuple[Drawing, Drawing] | None:
    """Draws the instructions from one end of the race to the other, each taking one unit of time."""
    steps = [step for step in launch.instructions if step.site.location]
    keys = [step.site.key for step in steps]
    if race.other is None or race.other.key not in keys or race.site.key not in keys:
        return None
    first, last = keys.index(race.other.key), keys.index(race.site.key)
    shown = [steps[first], *_between(steps, first, last), steps[last]]
    pipes = _in_order_of_flow({step.pipe for step in shown})
    unit = 1 / (len(shown) + 1)

    def bar(index: int, time: int) -> Bar:
        step = shown[index]
        line = step.site.location.line if step.site.location else 0
        return Bar(
            row=pipes.index(step.pipe),
            start=time * unit,
            width=_FILLED * unit,
            style="racing" if index in (0, len(shown) - 1) else "step",
            label=f"{step.api} :{line}",
            title=say("line {line}", line=line),
        )

    as_written = [bar(index, time=index) for index in range(len(shown))]
    # The first instruction runs last. Those behind it in its pipe would wait for it, and so are not drawn.
    late_pipe = shown[0].pipe
    on_time = range(1, len(shown))
    if late_pipe is not shown[-1].pipe:
        on_time = [index for index in on_time if shown[index].pipe is not late_pipe]
    as_run = [*(as_written[index] for index in on_time), bar(0, time=len(shown))]

    rows: list[str | Message] = [pipe.value for pipe in pipes]
    caption = say(
        "As the device may run it, with no {event} to hold the {pipe} pipe back.",
        event=barrier_for(race.event) or race.event,
        pipe=race.event.target,
    )
    written_caption = _written_caption(shown[0], shown[-1], wraps_around=first >= last)
    return Drawing(written_caption, rows, as_written), Drawing(caption, rows, as_run)


def _between(steps: list[Instruction], first: int, last: int) -> list[Instruction]:
    """Returns the last few calls between two instructions. If `last` stands earlier, they go round the loop."""
    if first < last:
        stretch = steps[first : last + 1]
    else:
        in_the_loop = [step for step in steps[: last + 1] if step.executions >= steps[last].executions]
        stretch = steps[first:] + in_the_loop
    calls = [list(group)[-1] for _, group in groupby(stretch[1:-1], lambda step: step.site.location)]
    return calls[-_MOST_BETWEEN:]


def _in_order_of_flow(pipes: set[Pipe]) -> list[Pipe]:
    """Orders the pipes as a tile passes them, below any others."""
    others = [pipe for pipe in Pipe if pipe not in VECTOR_STAGES]
    return [pipe for pipe in (*others, *VECTOR_STAGES) if pipe in pipes]


def _written_caption(earlier: Instruction, later: Instruction, wraps_around: bool) -> Message:
    if wraps_around:
        order = say(
            "As written: {later} after {earlier}, in the next pass of the loop.", later=later.api, earlier=earlier.api
        )
    else:
        order = say("As written: {later} after {earlier}.", later=later.api, earlier=earlier.api)
    return sentences(order, say("Time runs to the right, and is not to scale."))
