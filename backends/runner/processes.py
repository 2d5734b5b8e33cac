"""Child processes that never outlive the command, however it ends."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .output import printed_text


class Children:
    """The running children of a command. Each leads a process group, so killing it also takes what it started."""

    def __init__(self, grace: float = 0) -> None:
        """Begins with no child. With `grace`, a child is first asked to end, and has that many seconds for it."""
        self._grace = grace
        self._running: set[subprocess.Popen[Any]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def start(self, command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[Any]":
        """Starts a child with the options of `Popen`. Raises InterruptedError after `close`."""
        with self._lock:
            if self._closed:
                raise InterruptedError
            process = subprocess.Popen(command, start_new_session=True, **options)
            self._running.add(process)
            return process

    def run(self, command: Sequence[str | Path], **options: Any) -> tuple[int, str, str]:
        """Runs a tool to its end, and returns its exit status, its output and its error output.

        The output is decoded as file names are, since tools list files there that must be opened again.
        """
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(command, **pipes, **options)
        output, errors = process.communicate()
        with self._lock:
            self._running.discard(process)
            if self._closed:  # it may have been killed, so its status says nothing
                raise InterruptedError
        return process.returncode, os.fsdecode(output), printed_text(errors)

    def close(self) -> None:
        """Ends every child, and lets no other start."""
        with self._lock:
            self._closed = True
            running, self._running = self._running, set()
        if self._grace:
            for process in running:
                process.terminate()
        for process in running:
            if self._grace and self._ends_in_time(process):
                continue
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for process in running:
            process.wait()

    def _ends_in_time(self, process: "subprocess.Popen[Any]") -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(self._grace)
        return process.returncode is not None
