"""Finds the steps of a core that its own flags and queues leave unordered, with a vector clock for each pipe."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from ...core.pipes import VECTOR_CORE_PIPES, Pipe
from .record import CoreRun, DryStep, Signal, Span
from .values import UbBuffer

# How many accesses are kept for each buffer: enough for several tiles, and it bounds the work on long loops.
_REMEMBERED = 24
_Clock = dict[Pipe, int]  # by pipe, how many of its steps are known to have ended


class DryRace(NamedTuple):
    """Two steps that share bytes of a buffer, of which the later can overtake the earlier."""

    earlier: DryStep
    later: DryStep
    buffer: UbBuffer


class _PastAccess(NamedTuple):
    span: Span
    writes: bool
    step: DryStep
    time: int  # its number on its pipe


class _Clocks:
    def __init__(self) -> None:
        self.issued: _Clock = dict.fromkeys(VECTOR_CORE_PIPES, 0)
        self._known = {pipe: dict(self.issued) for pipe in VECTOR_CORE_PIPES}
        self._flags: dict[object, deque[_Clock]] = defaultdict(deque)

    def has_seen(self, pipe: Pipe, past: _PastAccess) -> bool:
        """Tells whether the pipe has waited for that access, or the scalar unit has, which issues to it."""
        return past.time <= max(self._known[pipe][past.step.pipe], self._known[Pipe.S][past.step.pipe])

    def join(self, source: Pipe | None, target: Pipe) -> None:
        self._known[target] = _latest(self._known[target], self._drained(source))

    def signal(self, signal: Signal) -> None:
        action, source, target, key = signal
        if target not in VECTOR_CORE_PIPES or (source is not None and source not in VECTOR_CORE_PIPES):
            return
        if action == "join":
            self.join(source, target)
            return
        pending = self._flags[source, target, key]
        if action == "set":
            pending.append(self._drained(source))
        elif pending:
            self._known[target] = _latest(self._known[target], pending.popleft())

    def _drained(self, pipe: Pipe | None) -> _Clock:
        """Returns what has ended once this pipe, or every pipe, has done all that it was given."""
        if pipe is None:
            return dict(self.issued)
        return _latest(self._known[pipe], self._known[Pipe.S]) | {pipe: self.issued[pipe]}


def races(core: CoreRun) -> Iterator[DryRace]:
    clocks = _Clocks()
    history: dict[object, deque[_PastAccess]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
    for step in core.steps:
        if isinstance(step, Signal):
            clocks.signal(step)
            continue
        clocks.issued[step.pipe] += 1
        accesses = [(span, False) for span in step.reads] + [(span, True) for span in step.writes]
        for span, writes in accesses:
            for past in history[span.home]:
                if past.step.pipe in (step.pipe, Pipe.S) or not (writes or past.writes):
                    continue
                if clocks.has_seen(step.pipe, past):
                    continue
                if step.pipe is Pipe.S:  # the compiler's own event
                    clocks.join(past.step.pipe, Pipe.S)
                elif span.overlaps(past.span) and isinstance(span.home, UbBuffer):
                    yield DryRace(past.step, step, span.home)
            history[span.home].append(_PastAccess(span, writes, step, clocks.issued[step.pipe]))


def _latest(first: _Clock, second: _Clock) -> _Clock:
    return {pipe: max(first[pipe], second[pipe]) for pipe in VECTOR_CORE_PIPES}
