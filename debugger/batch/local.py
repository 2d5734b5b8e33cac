"""Runs tasks on this machine."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ...backends.runner.processes import Children
from .tasks import Result, Task, perform


def run_here(tasks: Sequence[Task], project: Path, jobs: int) -> Iterator[Result]:
    children, pool = Children(grace=10), ThreadPoolExecutor(jobs)
    with contextlib.ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(children.close)
        futures = [pool.submit(perform, task, project, jobs, children.start) for task in tasks]
        yield from (future.result() for future in as_completed(futures))
