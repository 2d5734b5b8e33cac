"""Progress on standard error: spinners on a terminal, and a line for each activity elsewhere."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Spinners
from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

from ...core.messages import Message
from ...core.progress import Progress
from ..render.page import Page


class LiveProgress(Progress):
    """Shows what a command is doing while it runs."""

    def __init__(self, note_prefix: str = "") -> None:
        """Shows progress on standard error. The prefix tells our notes from the output of another program."""
        self._note_prefix = note_prefix
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        self._spinners = Spinners(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._lock = threading.Lock()
        self._announced: set[Message] = set()

    @contextmanager
    def activity(self, description: Message) -> Iterator[None]:
        if self._console.is_terminal:
            with self._spinner(description):
                yield
            return
        if description not in self._announced:
            self._announced.add(description)
            self._console.print(f"{description} ...", soft_wrap=True)
        yield

    def note(self, message: Message) -> None:
        Page(stderr=True).verbatim(f"{self._note_prefix}{message}")

    @contextmanager
    def _spinner(self, description: Message) -> Iterator[None]:
        """Shows a spinner. The display is up only while something runs, so that it never draws over other output."""
        with self._lock:
            task = self._spinners.add_task(str(description))
            self._spinners.start()
        try:
            yield
        finally:
            with self._lock:
                self._spinners.remove_task(task)
                if not self._spinners.tasks:
                    self._spinners.stop()
