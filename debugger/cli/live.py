"""Progress on standard error: spinners on a terminal, and a few lines for each activity elsewhere."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import Progress as Spinners
from rich.progress import SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from ...core.language import preference, worded_in
from ...core.messages import Message, say
from ...core.progress import Progress
from ..render.page import Page

# A log gets a line when an activity has taken this long, and again each time that has doubled, or at the longest gap.
_FIRST_LINE_SECONDS, _LONGEST_GAP_SECONDS = 5.0, 60.0
# Before so many seconds and such a share of the work, starting up is most of what has been timed.
_SECONDS_FOR_AN_ESTIMATE, _SHARE_FOR_AN_ESTIMATE = 2.0, 0.04
_MOST_IN_SECONDS = 90  # a longer time is given in minutes


@dataclass
class _Activity:
    """One that is going on."""

    description: Message
    started: float
    next_line: float = _FIRST_LINE_SECONDS  # after its start
    spinner: TaskID | None = None


class LiveProgress(Progress):
    """Shows what a command is doing while it runs."""

    def __init__(self, note_prefix: str = "", clock: Callable[[], float] = time.monotonic) -> None:
        """Shows progress on standard error. The prefix tells our notes from the output of another program."""
        self._note_prefix, self._clock = note_prefix, clock
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        self._spinners = Spinners(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._lock = threading.Lock()
        self._announced: set[Message] = set()
        self._going_on: dict[int, list[_Activity]] = defaultdict(list)  # by thread, the innermost last

    @contextmanager
    def activity(self, description: Message) -> Iterator[None]:
        activity, own = _Activity(description, self._clock()), self._going_on[threading.get_ident()]
        own.append(activity)
        try:
            with self._shown(activity):
                yield
        finally:
            own.pop()

    def advance(self, done: Message, share: float, is_bound: bool = False) -> None:
        if not (own := self._going_on[threading.get_ident()]):
            return
        activity = own[-1]
        taken = self._clock() - activity.started
        if taken >= _SECONDS_FOR_AN_ESTIMATE and _SHARE_FOR_AN_ESTIMATE <= share < 1:
            done = _with_time_left(done, taken * (1 - share) / share, is_bound)
        line = _worded(say("{activity} ({done})", activity=activity.description, done=done))
        if activity.spinner is not None:
            self._spinners.update(activity.spinner, description=line)
        elif taken >= activity.next_line:
            activity.next_line = taken + min(taken, _LONGEST_GAP_SECONDS)
            self._console.print(line, soft_wrap=True)

    def note(self, message: Message) -> None:
        Page(stderr=True).verbatim(f"{self._note_prefix}{_worded(message)}")

    @contextmanager
    def _shown(self, activity: _Activity) -> Iterator[None]:
        """Shows a spinner, or a line. The display is up only while something runs, so it never draws over output."""
        if not self._console.is_terminal:
            if activity.description not in self._announced:
                self._announced.add(activity.description)
                self._console.print(f"{_worded(activity.description)} ...", soft_wrap=True)
            yield
            return
        with self._lock:
            activity.spinner = task = self._spinners.add_task(_worded(activity.description))
            self._spinners.start()
        try:
            yield
        finally:
            with self._lock:
                self._spinners.remove_task(task)
                if not self._spinners.tasks:
                    self._spinners.stop()


def _worded(message: Message) -> str:
    """Words a message for the user. It comes from within a request, on any thread, where the language is English."""
    with worded_in(preference.prose):
        return str(message)


def _with_time_left(done: Message, seconds: float, is_bound: bool) -> Message:
    if seconds > _MOST_IN_SECONDS:
        left = say("{minutes} min", minutes=round(seconds / 60))
    else:
        left = say("{seconds} s", seconds=max(1, round(seconds)))
    if is_bound:
        return say("{done}, up to {time} left", done=done, time=left)
    return say("{done}, about {time} left", done=done, time=left)
