"""Words any error for the user. A mistake of ours must not exit 1, which would read as a verdict."""

import sys
import tempfile
import traceback

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import Message, say
from .model import Report


def error_report(error: Exception) -> Report:
    """Returns a report that is not checked because of this error, and says nothing else."""
    return Report(None, reason=describe_error(error), reason_kind=_kind_of(error))


def _kind_of(error: Exception) -> ReasonKind:
    if isinstance(error, NotChecked):
        return error.kind
    if isinstance(error, MemoryError | RecursionError):
        return ReasonKind.TOO_LARGE
    return ReasonKind.ENVIRONMENT if isinstance(error, OSError) else ReasonKind.INTERNAL


def describe_error(error: Exception) -> Message:
    """Returns the error's cause and its remedy."""
    if isinstance(error, NotChecked):
        return error.message
    if isinstance(error, MemoryError):
        return say("The memory ran out. Use smaller inputs, or allow the process more.")
    if isinstance(error, RecursionError):
        return say(
            "The source nests too deeply to be followed: the limit is some 200 levels of brackets, blocks or `else if` "
            "(Python's {frames} frames). `verify` still gives the verdict. To go further, flatten the deepest part.",
            frames=sys.getrecursionlimit(),
        )
    if isinstance(error, OSError):
        return say(
            "{file} could not be used: {cause}. Check its permissions and the free disk space.",
            file=error.filename or say("A file"),
            cause=error.strerror or error,
        )
    return _our_own_failure(error)


def _our_own_failure(error: Exception) -> Message:
    """Saves the traceback in a file, and asks for a report."""
    cause = f"{type(error).__name__}: {error}"
    try:
        with tempfile.NamedTemporaryFile("w", prefix="ascend-precision-", suffix=".log", delete=False) as log:
            traceback.print_exception(error, file=log)
    except OSError:
        return say("ascend-precision itself failed ({cause}). Please report it.", cause=cause)
    return say("ascend-precision itself failed ({cause}). Please report it, with {log}.", cause=cause, log=log.name)
