"""How long-running work says what it is doing, without knowing who listens."""

from collections.abc import Iterator
from contextlib import contextmanager

from .messages import Message


class Progress:
    """Shows nothing. Activities may overlap, and may start on any thread."""

    @contextmanager
    def activity(self, description: Message) -> Iterator[None]:
        yield
