"""Progress on standard error: spinners on a terminal, and a line per activity elsewhere."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress as Spinners
from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

from ...core.progress import Progress


class LiveProgress(Progress):
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        self._spinners = Spinners(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._lock = threading.Lock()
        self._said: set[str] = set()

    @contextmanager
    def activity(self, description: str) -> Iterator[None]:
        if not self._console.is_terminal:
            if description not in self._said:
                self._said.add(description)
                self._console.print(f"{description} ...", soft_wrap=True)
            yield
            return
        # The display is up only while something runs, so that it never draws over other output.
        with self._lock:
            task = self._spinners.add_task(description)
            self._spinners.start()
        try:
            yield
        finally:
            with self._lock:
                self._spinners.remove_task(task)
                if not self._spinners.tasks:
                    self._spinners.stop()
