"""Starts the worker's process. A command does that before its own imports, so this module imports next to nothing."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .processes import Children

_SERVER = "ascend_precision.backends.worker.server"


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


class WorkerProcess:
    """A worker that has been started in some folder, and is importing torch or waiting for requests."""

    def __init__(self, children: Children, folder: Path, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self.log = folder / "worker.log"
        command = [sys.executable, "-m", _SERVER, str(os.getpid())]
        with self.log.open("wb") as log:
            self.popen = children.start(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, cwd=folder, env=environment
            )


class StandingProcess(WorkerProcess):
    """A worker that belongs to no request, and so has a folder of its own.

    Linux ends it with the thread that started it.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="ascend-precision-", ignore_cleanup_errors=True)
        self._children = Children()
        super().__init__(self._children, Path(self._folder.name), environment)

    def kill(self) -> None:
        """Ends it, with all that it has started. Any thread may call this."""
        self._children.close()

    def close(self) -> None:
        """Ends it, and removes its folder."""
        self.kill()
        self._folder.cleanup()
