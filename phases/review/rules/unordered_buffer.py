"""Two pipes use the same bytes of a buffer, one of them writing, with no event between them.

The compiler never orders MTE2, V and MTE3 among themselves. Data needs an event on its way forward, and a
buffer that is reused needs one on the way back. Several tiles are worked through with the kernel's own
flags and queues, so an event that is set too early counts as missing.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.dryrun.record import CoreRun, Signal, Span, Step
from ....instrument.dryrun.values import Buffer
from ..rule import Example, Match, Rule
from ..subject import Subject

_PIPES: tuple[str, ...] = ("S", "V", "MTE2", "MTE3")
_REMEMBERED = 24
Clock = dict[str, int]  # by pipe, how many of its steps are known to have ended


def _races(core: CoreRun) -> Iterator[tuple[Step, Step, Buffer]]:
    issued = dict.fromkeys(_PIPES, 0)
    clocks = {pipe: dict(issued) for pipe in _PIPES}
    flags: dict[object, deque[Clock]] = defaultdict(deque)
    history: dict[object, deque[tuple[Span, bool, Step, int]]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))

    def drained(pipe: str) -> Clock:
        return dict(issued) if pipe == "ALL" else _latest(clocks[pipe], clocks["S"]) | {pipe: issued[pipe]}

    for step in core.steps:
        if isinstance(step, Signal):
            flag = flags[step[1:]]
            if step.source not in (*_PIPES, "ALL") or step.target not in _PIPES:
                continue
            if step.action == "set":
                flag.append(drained(step.source))
            elif step.action == "join" or flag:
                clocks[step.target] = _latest(clocks[step.target], flag.popleft() if flag else drained(step.source))
            continue
        issued[step.pipe] += 1
        for span, writes in (*((span, False) for span in step.reads), *((span, True) for span in step.writes)):
            for other, other_writes, earlier, time in list(history[span.home]):
                seen = max(clocks[step.pipe][earlier.pipe], clocks["S"][earlier.pipe])
                if earlier.pipe in (step.pipe, "S") or time <= seen or not (writes or other_writes):
                    continue
                if step.pipe == "S":  # the compiler's own event
                    clocks["S"] = _latest(clocks["S"], drained(earlier.pipe))
                elif span.overlaps(other) and isinstance(span.home, Buffer):
                    yield earlier, step, span.home
            history[span.home].append((span, writes, step, issued[step.pipe]))


def _latest(first: Clock, second: Clock) -> Clock:
    return {pipe: max(first[pipe], second[pipe]) for pipe in _PIPES}


def _check(subject: Subject) -> Iterator[Match]:
    reported = set()
    for _, core in subject.first_cores():
        for earlier, later, buffer in _races(core) if core.index == 0 else ():
            event = f"{earlier.pipe}_{later.pipe}"
            if (event, buffer.name) not in reported:
                reported.add((event, buffer.name))
                message = f"{later.name} can overtake the {earlier.name} at line {earlier.node.location.line} "
                message += f"in `{buffer.name}`: the event {event} is missing."
                yield Match(later.node, message, (Related(earlier.node.location, "this must finish first"),))


RULE = Rule(
    layer="api",
    item="A buffer passes between pipes only with an event",
    kind="missing-sync",
    likelihood=8,
    signatures=("runs-differ",),
    shows_as=("missing-sync", "runs-differ"),
    example=Example(
        "handover",
        "PipeBarrier<PIPE_V>();",
        "SetFlag<HardEvent::V_MTE3>(0);\nWaitFlag<HardEvent::V_MTE3>(0);",
    ),
    check=_check,
)
