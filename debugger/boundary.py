"""Where every error becomes "not checked", for the command line and the Python API alike."""

import sys
import tempfile
import traceback

from ..core.errors import NotChecked


def as_not_checked(error: Exception) -> NotChecked:
    """Words an error for the user. A mistake of ours must not exit 1, which would read as a verdict."""
    if isinstance(error, NotChecked):
        return error
    if isinstance(error, MemoryError):
        return NotChecked("The memory ran out. Use smaller inputs, or allow the process more.")
    if isinstance(error, RecursionError):
        return NotChecked(
            "The source nests too deeply to be followed: the limit is some 200 levels of brackets, blocks or `else if` "
            f"(Python's {sys.getrecursionlimit()} frames). `verify` still gives the verdict. To go further, flatten "
            "the deepest part."
        )
    if isinstance(error, OSError):
        return NotChecked(
            f"{error.filename or 'A file'} could not be used: {error.strerror or error}. "
            "Check its permissions and the free disk space."
        )
    failure = f"ascend-precision itself failed ({type(error).__name__}: {error}). Please report it"
    try:
        with tempfile.NamedTemporaryFile("w", prefix="ascend-precision-", suffix=".log", delete=False) as log:
            traceback.print_exception(error, file=log)
    except OSError:
        return NotChecked(f"{failure}.")
    return NotChecked(f"{failure}, with {log.name}.")
