"""Standard streams that never raise, so that a reader who goes away changes neither the work nor the exit status."""

import io
import os
import sys
from typing import Any, TextIO


class Outlet(io.FileIO):
    """A file that drops what cannot be written, and remembers why."""

    error: OSError | None = None  # other than a closed pipe, whose reader has had all that it wanted

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if not isinstance(error, BrokenPipeError | ConnectionResetError):
                self.error = error
            return len(data)


def guard_streams() -> Outlet:
    """Replaces both streams, and returns what lies under standard output."""
    sys.stdout, outlet = _guarded(sys.stdout)
    sys.stderr, _ = _guarded(sys.stderr)
    return outlet


def _guarded(stream: TextIO | None) -> tuple[TextIO, Outlet]:
    """Returns a stream to the same file. Python gives None for one that was closed before it started."""
    outlet = Outlet(stream.fileno(), "w", closefd=False) if stream else Outlet(os.devnull, "w")
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(outlet), encoding, "backslashreplace", line_buffering=True), outlet
