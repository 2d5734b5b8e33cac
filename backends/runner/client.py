"""Starts the worker and hands it jobs."""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import say
from .jobs import WORKER_PACKAGE, Job, send
from .journal import restore
from .output import last_line
from .processes import Children


def environment(*python_path: str) -> dict[str, str]:
    """Returns the environment for users' code, with these folders first on Python's path.

    Our torch_npu may be among them, so torch must not load the real one as a plug-in.
    """
    inherited = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    return {
        "THP_MEM_ALLOC_ENABLE": "1",  # without huge pages, page faults take most of a large test's time
        **os.environ,
        "PYTHONPATH": os.pathsep.join([*python_path, *inherited]),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
    }


class Worker:
    """The command's handle on the process that runs the user's code.

    Importing torch takes seconds, so that process does it once, while the build runs, and then forks for each job.
    """

    def __init__(self, children: Children, scratch: Path, environment: Mapping[str, str]) -> None:
        self._scratch = scratch
        self._log = scratch / "worker.log"
        command = [sys.executable, "-m", f"{WORKER_PACKAGE}.server", str(os.getpid())]
        with self._log.open("wb") as log:
            self._process = children.start(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, cwd=scratch, env=environment
            )

    @property
    def pid(self) -> int:
        """The id of its process, and of that one's group."""
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def move_to(self, scratch: Path) -> None:
        """Makes it serve another command, whose jobs are in that scratch folder."""
        self._scratch = scratch

    def attach(self, setup: str | None, preloaded: Sequence[str] = ()) -> None:
        """Gives the worker the emulator's setup, or None, and the modules to import once for all of its jobs."""
        self.ask((setup, preloaded))

    def run(self, jobs: Sequence[Job]) -> list[int]:
        """Runs the jobs side by side. Returns their exit statuses, negative for a signal."""
        statuses = self.ask(list(jobs))
        restore(self._scratch)
        return statuses

    def ask(self, request: object) -> Any:
        """Sends a request, and waits for its answer."""
        try:
            send(cast(BinaryIO, self._process.stdin), request)
            return pickle.load(cast(BinaryIO, self._process.stdout))
        except (EOFError, BrokenPipeError):
            cause = last_line(self._log) or say("no message")
            message = say("The worker process stopped: {cause}\nRun `ascend-precision doctor`.", cause=cause)
            raise NotChecked(message, ReasonKind.ENVIRONMENT) from None
