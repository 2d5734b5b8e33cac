"""Child processes that never outlive the command, however it ends."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class Children:
    """Each child leads its own process group, so that killing it also takes what it started."""

    def __init__(self, grace: float = 0) -> None:
        """With `grace`, a child is first asked to end, and has that many seconds to clear up after itself."""
        self._grace = grace
        self._running: set[subprocess.Popen[Any]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def start(self, command: Sequence[str | Path], **options: Any) -> "subprocess.Popen[Any]":
        with self._lock:
            if self._closed:
                raise InterruptedError
            process = subprocess.Popen(command, start_new_session=True, **options)
            self._running.add(process)
            return process

    def run(self, command: Sequence[str | Path], **options: Any) -> tuple[int, str, str]:
        """Returns the exit status, the output and the error output."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(command, **pipes, **options)
        output, errors = process.communicate()
        with self._lock:
            self._running.discard(process)
            if self._closed:  # it may have been killed, so its status says nothing
                raise InterruptedError
        return process.returncode, os.fsdecode(output), errors.decode(errors="replace")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running, self._running = self._running, set()
        for process in running if self._grace else ():
            process.terminate()
        for process in (process for process in running if not self._grace or not self._ends_in_time(process)):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for process in running:
            process.wait()

    def _ends_in_time(self, process: "subprocess.Popen[Any]") -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(self._grace)
        return process.returncode is not None
