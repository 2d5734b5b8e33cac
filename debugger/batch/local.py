"""Runs tasks on this machine."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ...backends.runner.processes import Children
from ...core.progress import Progress
from ..report.batch import OperatorResult
from .tasks import Task, perform

# An interrupted command gets this long to end its own workers and remove its scratch folder.
_GRACE_SECONDS = 10


def run_here(
    tasks: Sequence[Task], project: Path, jobs: int, progress: Progress
) -> Generator[OperatorResult, None, None]:
    """Yields the results as they come, with `jobs` tasks running at a time."""
    children, pool = Children(grace=_GRACE_SECONDS), ThreadPoolExecutor(jobs)
    try:
        with progress.on_cancel(children.close):
            futures = [pool.submit(perform, task, project, jobs, children.start) for task in tasks]
            for future in as_completed(futures):
                yield future.result()
    finally:
        children.close()
        pool.shutdown(cancel_futures=True)
