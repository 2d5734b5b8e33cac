"""Starts the worker before the command's own imports, since its import of torch is the longest wait of a warm run."""

import contextlib
from collections.abc import Sequence

from ...backends.cpu.boot import worker_environment
from ...backends.runner.worker_process import StandingProcess

_ON_THE_EMULATOR = ("debug", "verify", "demo", "analyze", "isolate", "inspect")
# With any of these, this process has no use for the emulator's worker.
_WITHOUT_IT = frozenset({"-h", "--help", "--all", "npu", "--backend=npu"})


def start_worker(arguments: Sequence[str]) -> StandingProcess | None:
    """Returns a worker if the command looks as if it needs one. A wrong guess either way costs only time."""
    if arguments and arguments[0] in _ON_THE_EMULATOR and _WITHOUT_IT.isdisjoint(arguments):
        with contextlib.suppress(OSError):  # the request meets the same obstacle, and reports it
            return StandingProcess(worker_environment())
    return None
