"""A content-addressed store of build products, safe to share between runs."""

import contextlib
import errno
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import say

CACHE_VARIABLE = "ASCEND_PRECISION_CACHE"
LIMIT_VARIABLE = "ASCEND_PRECISION_CACHE_MB"
# Room for the headers of three versions of torch, and for thousands of kernels.
_DEFAULT_LIMIT_MB = 3072
_KEEP_DAYS = 30
# Under the default limit, a run that adds less than this many bytes trims only if none has for so long.
_MUCH, _SECONDS_BETWEEN_TRIMS = 64 << 20, 600
_TRIMMED = "trimmed"  # an empty file, written by each trim
_MANIFEST = ".manifest"
# Up to this size, a file is read at every use. That takes milliseconds; only the precompiled header is larger.
_ALWAYS_READ = 16 << 20


def cache_folder() -> Path:
    """Returns the folder of the cache, which need not exist."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ascend-precision"
    return Path(os.environ.get(CACHE_VARIABLE) or default).absolute()


def digest(parts: Iterable[object]) -> str:
    """Returns a key for these parts. One that is not bytes counts by its `repr`."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode(errors="surrogateescape")
        hasher.update(len(data).to_bytes(8, "little") + data)
    return hasher.hexdigest()[:32]


class Cache:
    """One run's use of the cache.

    An entry is a folder. It appears whole, by a rename, or not at all, and is made again if it is damaged.

    A run lists each entry in a lease before it looks at it. The lease is a file that the run keeps locked, so it ends
    with the run, however that ends. Trimming shuts out new listings while it works, and spares all that are listed.
    """

    def __init__(self) -> None:
        self.folder = cache_folder()
        self.limit = _limit()
        # The number is the layout's version. Everything here can be rebuilt, so a new layout starts empty.
        self._entries = self.folder / "v2"
        self._leases = self.folder / "leases"
        self._lease: IO[str] | None = None
        self._has_own_limit = LIMIT_VARIABLE in os.environ
        self._added_bytes = 0
        self._listing = threading.Lock()
        try:
            for folder in (self._entries, self._leases):
                folder.mkdir(parents=True, exist_ok=True)
                if not os.access(folder, os.W_OK):
                    raise PermissionError(errno.EACCES, "Permission denied")
        except OSError as error:
            raise NotChecked(
                say(
                    "Cannot write the build cache {folder}: {cause}. Point {variable} at a folder that you can write.",
                    folder=self.folder,
                    cause=error.strerror,
                    variable=CACHE_VARIABLE,
                ),
                ReasonKind.ENVIRONMENT,
            ) from None

    def get(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """Returns the entry, which stays until `close`. If it is missing, `make` fills an empty folder with it."""
        entry = self._entries / f"{kind}-{key}"
        self._add_to_lease(entry.name)
        if not _is_whole(entry):
            # The lock spares a second run the work; it dies with its holder.
            with _locked(entry.with_suffix(".lock"), fcntl.LOCK_EX):
                if not _is_whole(entry):
                    _make(entry, make)
                    self._added_bytes += _size(entry)
        with contextlib.suppress(OSError):
            os.utime(entry)
        return entry

    def close(self) -> None:
        """Gives up this run's entries, and brings the cache within its limit."""
        if self._lease:
            self._lease.close()
            self._lease = None
        with contextlib.suppress(OSError), _locked(self.folder / "trim.lock", fcntl.LOCK_EX):
            in_use = self._in_use()
            if self._is_trim_due():
                self._trim(in_use)
                (self.folder / _TRIMMED).touch()

    def size(self) -> int:
        """Returns the bytes that the cache takes."""
        return _size(self.folder)

    def _is_trim_due(self) -> bool:
        """Tells whether to look at every entry, which in a full cache takes longer than a kernel's build."""
        if self._has_own_limit or self._added_bytes >= _MUCH:
            return True
        stamp = self.folder / _TRIMMED
        is_recent = stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < _SECONDS_BETWEEN_TRIMS
        return self._added_bytes > 0 and not is_recent

    def _add_to_lease(self, name: str) -> None:
        with self._listing, _locked(self.folder / "trim.lock", fcntl.LOCK_SH):
            if self._lease is None:
                self._lease = os.fdopen(tempfile.mkstemp(dir=self._leases)[0], "w", buffering=1)
                fcntl.flock(self._lease, fcntl.LOCK_EX)
            self._lease.write(f"{name}\n")

    def _in_use(self) -> set[str]:
        """Returns the entries that running commands list, and clears away the leases that have ended."""
        names: set[str] = set()
        for path in self._leases.iterdir():
            with path.open(errors="replace") as lease:
                try:
                    fcntl.flock(lease, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    names.update(lease.read().split())
                else:
                    path.unlink()
        return names

    def _trim(self, in_use: set[str]) -> None:
        """Drops the least recently used entries, and what has gone unused for a month, in earlier layouts too."""
        oldest = time.time() - _KEEP_DAYS * 86400
        total = 0
        spare: list[tuple[float, int, Path]] = []  # with the time of the last use, and the size
        for entry in self._entries.iterdir():
            if entry.stem in in_use:
                total += _size(entry)
            elif entry.suffix:  # a lock, or what a killed run left half made
                _remove(entry)
            else:
                spare.append((entry.lstat().st_mtime, _size(entry), entry))
        total += sum(size for _, size, _ in spare)
        for used, size, entry in sorted(spare):
            if total > self.limit or used < oldest:
                _remove(entry)
                total -= size
        for entry in self.folder.glob("v1/*"):
            if entry.lstat().st_mtime < oldest:
                # Renamed first: runs of that layout take any folder for a whole entry.
                _remove(entry.rename(entry.with_suffix(".expired")))


def _limit() -> int:
    text = os.environ.get(LIMIT_VARIABLE) or str(_DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise NotChecked(
            say("{variable} is {value}. Give a whole number of megabytes.", variable=LIMIT_VARIABLE, value=repr(text)),
            ReasonKind.ENVIRONMENT,
        )
    return int(text) << 20


@contextlib.contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    with path.open("a+") as lock:
        fcntl.flock(lock, mode)
        yield


def _make(entry: Path, make: Callable[[Path], None]) -> None:
    """Makes an entry under another name, lists its files in a manifest, and then renames it."""
    partial = entry.with_suffix(".partial")
    _remove(partial)
    partial.mkdir()
    try:
        make(partial)
        files = {
            str(path.relative_to(partial)): (path.stat().st_size, path.stat().st_mtime_ns, _checksum(path))
            for path in partial.rglob("*")
            if path.is_file()
        }
        (partial / _MANIFEST).write_text(json.dumps({"files": files}), encoding="utf-8")
        _remove(entry)
        partial.rename(entry)
    finally:
        _remove(partial)


def _is_whole(entry: Path) -> bool:
    """Tells whether an entry matches its manifest.

    A large file is taken to be as it was made while its size and its time of writing are unchanged.
    """
    try:
        for name, (size, written, checksum) in json.loads((entry / _MANIFEST).read_bytes())["files"].items():
            status = (entry / name).stat()
            if status.st_size != size:
                return False
            if (size <= _ALWAYS_READ or status.st_mtime_ns != written) and _checksum(entry / name) != checksum:
                return False
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False
    return True


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while piece := stream.read(1 << 20):
            checksum = zlib.crc32(piece, checksum)
    return checksum


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _size(top: Path) -> int:
    """Returns the bytes below a folder. What other runs rename or delete meanwhile is not counted."""
    total = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(folder, name)).st_size
    return total
