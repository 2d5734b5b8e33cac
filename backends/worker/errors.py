"""How an exception in the worker becomes a message for the user."""

from ...core.messages import Message, verbatim
from ..runner.jobs import GAP_MARKERS


class WordedError(Exception):
    """An error whose words are ours. They reach the user as a message, and not as the text of an exception."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


def is_marked_as_gap(error: BaseException) -> bool:
    """Tells whether the engine or a stand-in module raised this error for something that it lacks."""
    return any(marker in str(error) for marker in GAP_MARKERS)


def first_line(error: BaseException) -> str:
    """Returns the first line of an error's text, or its type if it has none."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def reason_for(error: BaseException) -> Message:
    """Says in one line what went wrong."""
    return error.message if isinstance(error, WordedError) else verbatim(first_line(error))
