"""The one error that users see."""

from .messages import Message


class NotChecked(Exception):
    """The work could not be done, so there is no verdict. The message gives the cause and the remedy."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


class BuildError(NotChecked):
    """Some version of the user's sources does not compile or link."""

    def __init__(self, message: Message, compiler_output: str) -> None:
        super().__init__(message)
        self.compiler_output = compiler_output
