"""Stopping a request from another thread.

A request spends nearly all its time waiting for a compiler or a worker. Cancelling kills those at once, and the
request then unwinds as it does after Ctrl-C, removing its scratch folder on the way. Work in Python itself goes on
until the next activity starts or ends. Files of the user's are never left half changed, since nothing checks for a
cancellation while they are written.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..core.messages import Message
from ..core.progress import Progress


class Cancelled(BaseException):
    """Unwinds a cancelled request. Like KeyboardInterrupt, it passes every handler of ordinary errors."""


class Cancellation:
    """A caller's handle on a request. Once cancelled, it stays so."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._stops: list[Callable[[], object]] = []
        # It is held while the stops run, so that none is called after its block has ended.
        self._lock = threading.Lock()

    def cancel(self) -> None:
        """Ends the request's processes, and returns when they have ended. Any thread may call it."""
        with self._lock:
            self.is_cancelled = True
            for stop in reversed(self._stops):
                stop()

    @contextmanager
    def calling(self, stop: Callable[[], object]) -> Iterator[None]:
        """Has `stop` called by a cancellation that comes while the block runs."""
        with self._lock:
            self._stops.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stops.remove(stop)


class CancellableProgress(Progress):
    """Passes a request's progress on to its listener, and ends the request once it is cancelled."""

    def __init__(self, listener: Progress, cancellation: Cancellation) -> None:
        self._listener, self._cancellation = listener, cancellation

    @contextmanager
    def activity(self, description: Message) -> Iterator[None]:
        with self._checked(), self._listener.activity(description):
            yield

    def advance(self, done: Message, share: float, is_bound: bool = False) -> None:
        self._listener.advance(done, share, is_bound)

    def note(self, message: Message) -> None:
        self._listener.note(message)

    @contextmanager
    def on_cancel(self, stop: Callable[[], object]) -> Iterator[None]:
        with self._cancellation.calling(stop), self._checked():
            yield

    def raise_if_cancelled(self) -> None:
        if self._cancellation.is_cancelled:
            raise Cancelled

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Checks before and after a block. What it returned or raised while its processes were killed means nothing."""
        self.raise_if_cancelled()
        try:
            yield
        finally:
            self.raise_if_cancelled()
