"""A command's scratch folder and its child processes."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.progress import Progress
from .journal import restore
from .processes import Children


@dataclass(frozen=True)
class Workspace:
    """What a command may start and write, all of which ends with it."""

    children: Children
    progress: Progress
    scratch: Path


@contextlib.contextmanager
def open_workspace(progress: Progress) -> Iterator[Workspace]:
    """Opens a workspace. On leaving, for whatever reason, no process and no scratch file remains."""
    children = Children()
    with tempfile.TemporaryDirectory(prefix="ascend-precision-", ignore_cleanup_errors=True) as scratch:
        try:
            with progress.on_cancel(children.close):
                yield Workspace(children, progress, Path(scratch).resolve())
        finally:
            children.close()
            restore(Path(scratch))
