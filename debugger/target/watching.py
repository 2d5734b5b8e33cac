"""Notices when a source or a test of a project is saved."""

import os
import queue
import threading
from pathlib import Path

from ...projects.project import find_root
from ..cancellation import Cancellation
from .options import Target

_SUFFIXES = (
    ".asc",
    ".c",
    ".cc",
    ".cce",
    ".cpp",
    ".cxx",
    ".h",
    ".hpp",
    ".inc",
    ".py",
    ".cmake",
    ".txt",
    ".json",
    ".csv",
)
_BUILD_FOLDERS = ("build", "build_out", "__pycache__", "node_modules", "site-packages")
_QUIET_MILLISECONDS = 200  # an editor saves in several steps, and several files at once


class Watcher:
    """Watches the target's project, and the files outside it that its options name, from the moment it is entered."""

    def __init__(self, target: Target) -> None:
        self._root = find_root(target.project)
        named = [*target.include_dir, *target.include]
        if target.reference:
            named.append(
                Path(target.reference.partition(".py:")[0] + ".py" if ".py:" in target.reference else target.reference)
            )
        # A file that is saved by renaming is another file, so its folder is watched.
        self._folders = [self._root, *(path.resolve() if path.is_dir() else path.resolve().parent for path in named)]
        self._changes: queue.SimpleQueue[str | OSError] = queue.SimpleQueue()
        self._cancellation = Cancellation()
        self._is_ready, self._is_over = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Watcher":
        self._thread.start()
        self._is_ready.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def cancellation(self) -> Cancellation:
        """Returns one that the next change cancels."""
        self._cancellation = Cancellation()
        return self._cancellation

    def wait(self) -> str:
        """Returns a file that has changed since the last call, as soon as there is one."""
        change = self._changes.get()
        while not self._changes.empty():
            change = self._changes.get()
        if isinstance(change, OSError):
            raise change
        return os.path.relpath(change)

    def _watch(self) -> None:
        import watchfiles  # only --watch needs it

        batches = watchfiles.watch(
            *filter(Path.is_dir, self._folders),
            watch_filter=lambda _, path: self._matters(Path(path)),
            step=_QUIET_MILLISECONDS,
            stop_event=self._is_over,
            rust_timeout=_QUIET_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            for batch in batches:
                self._is_ready.set()
                if batch:
                    running = self._cancellation
                    self._changes.put(min(path for _, path in batch))
                    running.cancel()
        except OSError as error:
            self._changes.put(error)
        finally:
            self._is_ready.set()

    def _matters(self, path: Path) -> bool:
        parts = next((path.relative_to(folder).parts for folder in self._folders if path.is_relative_to(folder)), ())
        return path.suffix in _SUFFIXES and not any(part.startswith(".") or part in _BUILD_FOLDERS for part in parts)
