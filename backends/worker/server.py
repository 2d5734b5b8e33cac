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
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

from ..runner.jobs import RUN_TESTS, RUN_TRIALS, SETUP_VARIABLE, Conversation, Ended, Job, send
from ..runner.memory import usable_memory

_PR_SET_PDEATHSIG = 1


def _die_with(parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _limit_memory() -> None:
    """Counts memory that can be written, not the address space that the engine keeps between tensors."""
    limit = usable_memory()
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (limit if hard < 0 else min(limit, hard), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _fork(job: Job | Conversation, work: Callable[[Any], None]) -> int:
    server = os.getpid()
    if child := os.fork():
        return child
    status = 1
    try:
        _die_with(server)
        if job.is_emulated:  # a driver maps the card's memory into the process
            _limit_memory()
        output = os.open(job.output, os.O_WRONLY | os.O_CREAT)
        os.dup2(output, 1)
        os.dup2(output, 2)
        work(importlib.import_module(job.module, __package__))
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def _perform(job: Job, module: Any) -> None:
    with job.results.open("wb") as results:
        module.run(job, lambda message: send(results, message))


def _converse(job: Conversation, requests: BinaryIO, replies: BinaryIO) -> Ended:
    """Each side waits for the other, so no request is ever left in the buffer that the child inherits."""
    child = _fork(job, lambda module: module.converse(job, partial(pickle.load, requests), partial(send, replies)))
    return Ended(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _run(jobs: list[Job]) -> list[int]:
    statuses, running = [0] * len(jobs), {}
    waiting = list(enumerate(jobs))
    while waiting or running:
        while waiting and len(running) < len(os.sched_getaffinity(0)):
            index, job = waiting.pop(0)
            running[_fork(job, partial(_perform, job))] = index
        child, status = os.wait()
        statuses[running.pop(child)] = os.waitstatus_to_exitcode(status)
    return statuses


def _take_over(descriptor: int, mode: str, replacement: int) -> BinaryIO:
    """Keeps a pipe to the command out of reach of anything that reads or prints."""
    stream = os.fdopen(os.dup(descriptor), mode)
    os.dup2(replacement, descriptor)
    return stream  # type: ignore[return-value]


def main() -> None:
    _die_with(int(sys.argv[1]))
    requests, replies = _take_over(0, "rb", os.open(os.devnull, os.O_RDONLY)), _take_over(1, "wb", 2)
    gc.disable()  # collections are a fifth of the time to import torch, and free next to nothing
    for module in ("torch", "numpy.testing", "pytest", "unittest"):
        importlib.import_module(module)
    # A real torch_npu cannot be used after a fork, so each job imports it for itself.
    setup, preloaded = pickle.load(requests)
    if setup:
        os.environ[SETUP_VARIABLE] = setup
    for module in (*preloaded, RUN_TESTS, RUN_TRIALS):
        importlib.import_module(module, __package__)
    # Otherwise each child's first collection walks, and so copies, everything that torch created.
    gc.freeze()
    gc.enable()
    send(replies, None)
    while True:
        try:
            jobs = pickle.load(requests)
        except EOFError:
            return
        send(replies, _converse(jobs, requests, replies) if isinstance(jobs, Conversation) else _run(jobs))


if __name__ == "__main__":
    main()
