"""A content-addressed store of build products, safe to share between runs."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ...core.errors import NotChecked

CACHE_VARIABLE = "ASCEND_PRECISION_CACHE"
_KEEP_DAYS = 30


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ascend-precision"
    return Path(os.environ.get(CACHE_VARIABLE) or default).absolute()


def digest(parts: Iterable[object]) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode(errors="surrogateescape")
        hasher.update(len(data).to_bytes(8, "little") + data)
    return hasher.hexdigest()[:32]


class Cache:
    """An entry is a folder. It appears whole, by a rename, or not at all."""

    def __init__(self) -> None:
        self.folder = cache_folder()
        # The number is the layout's version. Everything here can be rebuilt, so a new layout starts empty.
        self._entries = self.folder / "v1"
        try:
            self._entries.mkdir(parents=True, exist_ok=True)
            if not os.access(self._entries, os.W_OK):
                raise PermissionError(13, "Permission denied")
        except OSError as error:
            raise NotChecked(
                f"Cannot write the build cache {self.folder}: {error.strerror}. Point {CACHE_VARIABLE} at a folder "
                "that you can write."
            ) from None

    def get(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        entry = self._entries / f"{kind}-{key}"
        if not entry.is_dir():
            # The lock spares a second run the work; it dies with its holder.
            with entry.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not entry.is_dir():
                    self._make(entry, make)
        with contextlib.suppress(OSError):
            os.utime(entry)
        return entry

    @staticmethod
    def _make(entry: Path, make: Callable[[Path], None]) -> None:
        partial = entry.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            make(partial)
            partial.rename(entry)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def size(self) -> int:
        """Bytes in use. Other runs rename and delete entries meanwhile; what vanishes is not counted."""
        total = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with contextlib.suppress(OSError):
                    total += os.lstat(os.path.join(folder, name)).st_size
        return total

    def prune(self) -> None:
        """Drops what has gone unused for a month."""
        oldest = time.time() - _KEEP_DAYS * 86400
        for entry in self._entries.iterdir():
            with contextlib.suppress(OSError):
                if entry.stat().st_mtime >= oldest:
                    continue
                if entry.is_dir():
                    # Renamed first, so that no run ever sees half an entry.
                    shutil.rmtree(entry.rename(entry.with_suffix(".expired")))
                else:
                    entry.unlink()
