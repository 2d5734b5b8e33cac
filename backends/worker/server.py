"""The worker's main loop: import torch once, then fork a fresh process for each job."""

import ctypes
import gc
import importlib
import os
import pickle
import resource
import signal
import sys
import traceback
from collections import deque
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import BinaryIO, cast

from ..runner.jobs import RUN_TESTS, RUN_TRIALS, SETUP_VARIABLE, Conversation, Ended, Job, send
from ..runner.memory import usable_memory

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_PR_SET_PDEATHSIG = 1
# Imported while the command is still building.
_LIBRARIES = ("torch", "numpy.testing", "numpy.ctypeslib", "pytest", "unittest")


def main() -> None:
    """Serves the command whose process id is the one argument, until that closes the pipe."""
    _die_with(int(sys.argv[1]))
    requests = _take_over(_STDIN, "rb", replacement=os.open(os.devnull, os.O_RDONLY))
    replies = _take_over(_STDOUT, "wb", replacement=_STDERR)
    gc.disable()  # collections are a fifth of the time to import torch, and free next to nothing
    for module in _LIBRARIES:
        importlib.import_module(module)
    # A real torch_npu cannot be used after a fork, so it is not among these, and each job imports it for itself.
    setup, preloaded = pickle.load(requests)
    if setup:
        os.environ[SETUP_VARIABLE] = setup
    for module in (*preloaded, RUN_TESTS, RUN_TRIALS):
        importlib.import_module(module, __package__)
    importlib.import_module(".warming", __package__).warm_up(has_device=bool(setup))
    # Otherwise each child's first collection walks, and so copies, everything that torch created.
    gc.freeze()
    gc.enable()

    while True:
        try:
            request = pickle.load(requests)
        except EOFError:
            return
        if isinstance(request, Conversation):
            send(replies, _converse(request, requests, replies))
        else:
            send(replies, _run_jobs(request))


def _run_jobs(jobs: list[Job]) -> list[int]:
    """Runs as many jobs at a time as there are processors, and returns their exit statuses."""
    statuses = [0] * len(jobs)
    waiting = deque(enumerate(jobs))
    running: dict[int, int] = {}  # the number of each job, by its process
    while waiting or running:
        while waiting and len(running) < len(os.sched_getaffinity(0)):
            number, job = waiting.popleft()
            running[_fork(job, partial(_perform, job))] = number
        child, status = os.wait()
        statuses[running.pop(child)] = os.waitstatus_to_exitcode(status)
    return statuses


def _perform(job: Job, module: ModuleType) -> None:
    with job.results.open("wb") as results:
        module.run(job, partial(send, results))


def _converse(job: Conversation, requests: BinaryIO, replies: BinaryIO) -> Ended:
    """Lends the pipes to a child until it ends.

    Each side waits for the other, so no request is ever left in the buffer that the child inherits.
    """
    child = _fork(job, lambda module: module.converse(job, partial(pickle.load, requests), partial(send, replies)))
    _, status = os.waitpid(child, 0)
    return Ended(os.waitstatus_to_exitcode(status))


def _fork(job: Job | Conversation, work: Callable[[ModuleType], None]) -> int:
    """Starts a process that calls `work` with the job's module, and returns its id."""
    server = os.getpid()
    if child := os.fork():
        return child
    status = 1
    try:
        _die_with(server)
        if job.is_emulated:  # a driver maps the card's memory into the process
            _limit_memory()
        output = os.open(job.output, os.O_WRONLY | os.O_CREAT)
        os.dup2(output, _STDOUT)
        os.dup2(output, _STDERR)
        work(importlib.import_module(job.module, __package__))
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def _die_with(parent: int) -> None:
    """Has this process killed when its parent ends, which that may have done already."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _limit_memory() -> None:
    """Limits the memory that can be written, and not the address space that the engine keeps between tensors."""
    limit = usable_memory()
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if hard != resource.RLIM_INFINITY:
        limit = min(limit, hard)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _take_over(descriptor: int, mode: str, replacement: int) -> BinaryIO:
    """Returns a pipe to the command, which is from now on out of reach of anything that reads or prints."""
    stream = os.fdopen(os.dup(descriptor), mode)
    os.dup2(replacement, descriptor)
    return cast(BinaryIO, stream)


if __name__ == "__main__":
    main()
