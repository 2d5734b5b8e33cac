"""Runs tasks on a Ray cluster. The project is sent along, so the nodes need this package but no shared disk."""

import fcntl
import hashlib
import importlib
import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...backends.runner.scratch import copy_project
from ...core.errors import NotChecked
from ..files.output import OUTPUT_FOLDER, output_folder
from ..files.writing import write_together
from .tasks import Result, Task, lost, perform


def _packed(project: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        copy_project(project, copy := Path(folder, "project"), "empty")
        return Path(shutil.make_archive(str(copy), "zip", copy)).read_bytes()


def _on_node(task: Task, archive: bytes, session: str, at_once: int) -> tuple[Result, dict[str, bytes]]:
    """Also returns the files that the command saved. A node unpacks the project once, in Ray's own temporary folder."""
    project = Path(session, f"project-{hashlib.sha256(archive).hexdigest()[:16]}")
    project.parent.mkdir(parents=True, exist_ok=True)
    with project.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not project.is_dir():
            zipfile.ZipFile(io.BytesIO(archive)).extractall(partial := project.with_suffix(".partial"))
            partial.rename(project)
    shares = min(at_once, len(os.sched_getaffinity(0)))  # Ray gives each task one processor
    result, saved = perform(task, project, shares), project / OUTPUT_FOLDER / task.operator
    return result, {path.name: path.read_bytes() for path in saved.glob("*") if path.is_file()}


def _connect(address: str, jobs: int | None) -> tuple[Any, str]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray = importlib.import_module("ray")
    except ImportError:
        raise NotChecked("--ray needs Ray. Install it with `pip install 'ascend-precision[ray]'`.") from None
    own = {"num_cpus": jobs, "include_dashboard": False, "_node_ip_address": "127.0.0.1"} if address == "local" else {}
    try:
        context = ray.init(address, logging_level="ERROR", log_to_driver=False, **own)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise NotChecked(
            f"--ray {address}: {str(error).splitlines()[0]} Check `ray status`, or give `local`."
        ) from None
    return ray, getattr(context, "address_info", {}).get("session_dir", "/tmp/ray/session_latest")


def run_on_ray(tasks: Sequence[Task], project: Path, address: str, jobs: int | None) -> Iterator[Result]:
    """At most `jobs` run at once, or as many as the cluster has processors."""
    ray, session = _connect(address, jobs)
    try:
        archive, remote = ray.put(_packed(project)), ray.remote(_on_node)
        waiting, running, at_once = list(tasks), {}, min(jobs or len(tasks), len(tasks))
        while waiting or running:
            while waiting and len(running) < at_once:
                task = waiting.pop(0)
                running[remote.remote(task, archive, session, at_once)] = task
            (done,), _ = ray.wait(list(running))
            task = running.pop(done)
            try:
                result, files = ray.get(done)
            except ray.exceptions.RayError as error:
                yield lost(task, f"Its node failed: {str(error).strip().splitlines()[-1]}")
                continue
            write_together({output_folder(project, task.operator) / name: data for name, data in files.items()})
            yield result
    finally:
        ray.shutdown()
