"""Runs tasks on a Ray cluster. The project is sent along, so the nodes need this package but no shared disk."""

import fcntl
import hashlib
import importlib
import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from ...backends.runner.scratch import copy_project
from ...core.errors import NotChecked, ReasonKind
from ...core.messages import say
from ...core.progress import Progress
from ..files.output import OUTPUT_FOLDER, output_folder
from ..files.writing import write_together
from ..report.batch import OperatorResult
from .tasks import Task, perform

_POLL_SECONDS = 1  # how soon a cancellation is noticed


def run_on_ray(
    tasks: Sequence[Task], project: Path, address: str, jobs: int | None, progress: Progress
) -> Generator[OperatorResult, None, None]:
    """Yields the results as they come. At most `jobs` run at once, or as many as the cluster has processors."""
    ray, ray_folder = _connect(address, jobs)
    try:
        archive, remote = ray.put(_packed(project)), ray.remote(_on_node)
        at_once = min(jobs or len(tasks), len(tasks))
        waiting, running = list(tasks), {}
        while waiting or running:
            while waiting and len(running) < at_once:
                task = waiting.pop(0)
                running[remote.remote(task, archive, ray_folder, at_once)] = task
            finished, _ = ray.wait(list(running), timeout=_POLL_SECONDS)
            progress.raise_if_cancelled()
            for reference in finished:
                yield _collect(ray, reference, running.pop(reference), project)
    finally:
        ray.shutdown()


def _connect(address: str, jobs: int | None) -> tuple[Any, str]:
    """Returns the module `ray`, connected, and Ray's temporary folder on the nodes."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray = importlib.import_module("ray")
    except ImportError:
        raise NotChecked(
            say("--ray needs Ray. Install it with `pip install 'ascend-precision[ray]'`."), ReasonKind.ENVIRONMENT
        ) from None
    options: dict[str, object] = {"logging_level": "ERROR", "log_to_driver": False}
    if address == "local":
        options |= {"num_cpus": jobs, "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    try:
        connection = ray.init(address, **options)
    except (ConnectionError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise NotChecked(
            say("--ray {address}: {cause} Check `ray status`, or give `local`.", address=address, cause=cause),
            ReasonKind.ENVIRONMENT,
        ) from None
    return ray, getattr(connection, "address_info", {}).get("session_dir", "/tmp/ray/session_latest")


def _packed(project: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "project")
        copy_project(project, copy, "empty")
        return Path(shutil.make_archive(str(copy), "zip", copy)).read_bytes()


def _on_node(task: Task, archive: bytes, ray_folder: str, at_once: int) -> tuple[OperatorResult, dict[str, bytes]]:
    """Performs a task, and also returns the files that its command saved. A node unpacks the project only once."""
    project = Path(ray_folder, f"project-{hashlib.sha256(archive).hexdigest()[:16]}")
    project.parent.mkdir(parents=True, exist_ok=True)
    with project.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not project.is_dir():
            partial = project.with_suffix(".partial")
            zipfile.ZipFile(io.BytesIO(archive)).extractall(partial)
            partial.rename(project)
    shares = min(at_once, len(os.sched_getaffinity(0)))  # Ray gives each task one processor
    result = perform(task, project, shares)
    saved = project / OUTPUT_FOLDER / task.operator
    return result, {path.name: path.read_bytes() for path in saved.glob("*") if path.is_file()}


def _collect(ray: Any, reference: object, task: Task, project: Path) -> OperatorResult:
    """Returns a finished task's result, and writes the files that it saved into the real project."""
    try:
        result, files = ray.get(reference)
    except ray.exceptions.RayError as error:
        return task.lost(say("Its node failed: {cause}", cause=str(error).strip().rpartition("\n")[2]))
    write_together({output_folder(project, task.operator) / name: content for name, content in files.items()})
    return result
