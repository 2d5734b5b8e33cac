"""Finds the steps of a core that its own flags and queues leave unordered."""

from collections import defaultdict, deque
from collections.abc import Iterator

from .record import CoreRun, Signal, Span, Step
from .values import Buffer

_PIPES: tuple[str, ...] = ("S", "V", "MTE2", "MTE3")
_REMEMBERED = 24
Clock = dict[str, int]  # by pipe, how many of its steps are known to have ended


def races(core: CoreRun) -> Iterator[tuple[Step, Step, Buffer]]:
    """The earlier step, the one that can overtake it, and the buffer that they share."""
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
