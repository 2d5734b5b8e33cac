"""How long-running work says what it is doing and learns that it must stop, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .messages import Message


class Progress:
    """A listener that shows nothing and never cancels. Activities may overlap, and may start on any thread."""

    @contextmanager
    def activity(self, description: Message) -> Iterator[None]:
        """Shows that this is going on for as long as the block runs."""
        yield

    def advance(self, done: Message, share: float, is_bound: bool = False) -> None:
        """Says how far this thread's innermost activity has come: in words, and as a share of all its work.

        With `is_bound`, the share is of the most that it may do, and it can end at any time before that.
        """

    def note(self, message: Message) -> None:
        """Shows something that the user should see before the work has ended."""

    @contextmanager
    def on_cancel(self, stop: Callable[[], object]) -> Iterator[None]:
        """Has `stop` called, on another thread, if the work is cancelled while the block runs."""
        yield

    def raise_if_cancelled(self) -> None:
        """Ends the work if it has been cancelled, with an error that is no `Exception`."""
