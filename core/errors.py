"""The one error that users see."""

from collections.abc import Sequence
from enum import Enum

from .finding import Finding
from .messages import Message, say


class ReasonKind(Enum):
    """Why there is no verdict, and so whose move it is. The values are those of `reason_kind`, and never change."""

    USAGE = "usage"  # an option, or a file or a name that was given
    USER_BUILD = "user-build"  # the user's code does not compile or link
    EMULATOR_GAP = "emulator-gap"  # the emulator lacks a header, a call, a unit or a chip
    BUILD = "build"  # it does not compile, and that may be the user's mistake or our gap
    NO_TEST = "no-test"  # nothing runs the kernel and checks its output
    TEST_ERROR = "test-error"  # a test breaks for a reason of its own
    TOO_LARGE = "too-large"  # for the memory or the time
    ENVIRONMENT = "environment"  # a tool, a package, a permission or disk space is lacking
    CANCELLED = "cancelled"
    INTERNAL = "internal"  # a fault of ours


class NotChecked(Exception):
    """The work could not be done, so there is no verdict. The message gives the cause and the remedy."""

    def __init__(self, message: Message, kind: ReasonKind = ReasonKind.USAGE, findings: Sequence[Finding] = ()) -> None:
        """Takes as `findings` the lines that stand in the way."""
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.findings = tuple(findings)


class BuildError(NotChecked):
    """Some version of the user's sources does not compile or link."""

    def __init__(
        self,
        message: Message,
        compiler_output: str,
        kind: ReasonKind = ReasonKind.USER_BUILD,
        findings: Sequence[Finding] = (),
    ) -> None:
        super().__init__(message, kind, findings)
        self.compiler_output = compiler_output


def newer_format(file: object, version: object) -> NotChecked:
    """Returns the error for a file that a later release has stored."""
    return NotChecked(
        say(
            "{file} has format {format}, which is newer than this version. Upgrade ascend-precision.",
            file=file,
            format=version,
        )
    )
