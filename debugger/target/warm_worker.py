"""A worker that outlives one request, so that the next need not wait for torch to be imported.

Keeping it is safe because the worker itself never loads a user's code: each job runs in a fork of it, on that
request's own copy of the project. It is replaced wherever it could differ from a fresh one: after a change of the
environment or of the emulator's setup, after a request that did not end in order, and if a test left a process behind.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...backends.cpu.boot import worker_environment
from ...backends.runner.client import Worker
from ...backends.runner.worker_process import StandingProcess
from ...core.errors import NotChecked
from ...core.progress import Progress


class WarmWorker(Worker):
    """The emulator's worker for one request after another."""

    def __init__(self, started: StandingProcess | None = None) -> None:
        """Takes over a process that has had no request yet. Without one, it starts its own on first use."""
        # Linux ends a worker with the thread that started it, and a request's thread may end before the next request.
        self._starter = ThreadPoolExecutor(1)
        self._standing = started
        if started:
            self._process = started
        self._attached_to: tuple[object, ...] | None = None
        self._awaits_reply = False
        self._lent_to: tuple[Path, Progress] | None = None

    @contextlib.contextmanager
    def lent(self, scratch: Path, progress: Progress) -> Iterator[Worker]:
        """Lends the worker to the request whose jobs are in this scratch folder."""
        self._lent_to = scratch, progress
        may_stay = False
        try:
            with progress.on_cancel(self._kill):
                if not self._standing or self._standing.environment != worker_environment() or not self.is_alive:
                    self._restart()
                self.move_to(scratch)
                yield self
            may_stay = True
        except NotChecked:  # such as a build error, after which the user will soon ask again
            may_stay = True
            raise
        finally:
            self._lent_to = None
            if not may_stay or self._awaits_reply or self._has_strays():
                self._stop()

    def attach(self, setup: str | None, preloaded: Sequence[str] = ()) -> None:
        """Attaches as a fresh worker would. A process can be attached only once."""
        wanted = setup, *preloaded
        if self._attached_to == wanted:
            return
        if self._attached_to is not None:
            self._restart()
        super().attach(setup, preloaded)
        self._attached_to = wanted

    def ask(self, request: object, watch: Callable[[], None] | None = None) -> Any:
        self._awaits_reply = True
        reply = super().ask(request, watch)
        self._awaits_reply = False
        return reply

    def close(self) -> None:
        """Ends the process for good, and removes its folder."""
        self._stop()
        self._starter.shutdown()

    def _restart(self) -> None:
        assert self._lent_to is not None
        scratch, progress = self._lent_to
        self._stop()
        self._standing = self._process = self._starter.submit(StandingProcess, worker_environment()).result()
        self.move_to(scratch)
        progress.raise_if_cancelled()  # a cancellation meanwhile has hit the old process

    def _kill(self) -> None:
        if standing := self._standing:
            standing.kill()

    def _stop(self) -> None:
        if self._standing:
            self._standing.close()
        self._standing, self._attached_to, self._awaits_reply = None, None, False

    def _has_strays(self) -> bool:
        """Tells whether any other process is in the worker's group, where all that its jobs start are."""
        if self._standing is None:
            return False
        for name in os.listdir("/proc"):
            with contextlib.suppress(OSError):
                if name.isdecimal() and int(name) != self.pid and os.getpgid(int(name)) == self.pid:
                    return True
        return False
