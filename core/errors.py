"""The one error that users see."""


class NotChecked(Exception):
    """The work could not be done, so there is no verdict. The text gives the cause and the remedy."""


class BuildError(NotChecked):
    def __init__(self, message: str, compiler_output: str) -> None:
        super().__init__(message)
        self.compiler_output = compiler_output
