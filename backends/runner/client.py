"""Hands jobs to the worker."""

import contextlib
import pickle
import select
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import say
from .jobs import Job, send
from .journal import restore
from .output import last_line
from .processes import Children
from .worker_process import WorkerProcess

# While jobs run, a listener is called about this often.
_WATCH_SECONDS = 0.5


class Worker:
    """The command's handle on the process that runs the user's code.

    Importing torch takes seconds, so that process does it once, while the build runs, and then forks for each job.
    """

    def __init__(self, children: Children, scratch: Path, environment: Mapping[str, str]) -> None:
        self._scratch = scratch
        self._process = WorkerProcess(children, scratch, environment)

    @property
    def pid(self) -> int:
        """The id of its process, and of that one's group."""
        return self._process.popen.pid

    @property
    def is_alive(self) -> bool:
        return self._process.popen.poll() is None

    def move_to(self, scratch: Path) -> None:
        """Makes it serve another command, whose jobs are in that scratch folder."""
        self._scratch = scratch

    def attach(self, setup: str | None, preloaded: Sequence[str] = ()) -> None:
        """Gives the worker the emulator's setup, or None, and the modules to import once for all of its jobs.

        It does not wait for them. If they end the worker, the next request says so.
        """
        self._send((setup, preloaded))

    def run(self, jobs: Sequence[Job], watch: Callable[[], None] | None = None) -> list[int]:
        """Runs the jobs side by side, and calls `watch` now and then. Returns their statuses, negative for a signal."""
        statuses = self.ask(list(jobs), watch)
        restore(self._scratch)
        return statuses

    def ask(self, request: object, watch: Callable[[], None] | None = None) -> Any:
        """Sends a request, and waits for its answer."""
        self._send(request)
        replies = cast(BinaryIO, self._process.popen.stdout)
        if watch:
            waiting = select.poll()
            waiting.register(replies, select.POLLIN)
            while not waiting.poll(1000 * _WATCH_SECONDS):
                watch()
        try:
            return pickle.load(replies)
        except EOFError:
            cause = last_line(self._process.log) or say("no message")
            message = say("The worker process stopped: {cause}\nRun `ascend-precision doctor`.", cause=cause)
            raise NotChecked(message, ReasonKind.ENVIRONMENT) from None

    def _send(self, request: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # the worker has stopped, which shows as the end of its answers
            send(cast(BinaryIO, self._process.popen.stdin), request)
