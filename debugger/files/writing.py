"""Replaces files whole, so that no reader and no crash ever leaves half of one."""

import contextlib
import glob
import os
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

_STAGED = ".ascend-precision-"  # between a file's name and the id of the process that is writing it


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Changes all the files, in their order, or none, even on Ctrl-C.

    A file keeps its owner and mode, and a link keeps pointing at its file.
    """
    new = {path.resolve(): data for path, data in contents.items()}
    old = {path: path.read_bytes() for path in new if path.exists()}
    done: list[Path] = []
    with _uninterrupted():
        try:
            for path, data in new.items():
                _replace(path, data)
                done.append(path)
        except OSError:
            for path in reversed(done):
                if path in old:
                    _replace(path, old[path])
                else:
                    path.unlink()
            raise


def remove_leftovers(path: Path) -> None:
    """Removes what a process that was killed while it wrote this file has left beside it."""
    path = path.resolve()
    for staged in path.parent.glob(f".{glob.escape(path.name)}{_STAGED}*"):
        writer = staged.name.rpartition(_STAGED)[2].partition("-")[0]
        if not Path("/proc", writer, "cwd").exists():
            staged.unlink(missing_ok=True)


def _replace(path: Path, data: bytes) -> None:
    """Writes a file beside this one, and renames it."""
    remove_leftovers(path)
    staged = path.with_name(f".{path.name}{_STAGED}{os.getpid()}-{threading.get_native_id()}")
    try:
        with staged.open("wb") as stream:
            can_stand_in = not path.exists() or _take_attributes(staged, path)
            stream.write(data)
        if can_stand_in:
            staged.replace(path)
        else:
            path.write_bytes(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        staged.unlink(missing_ok=True)


def _take_attributes(staged: Path, path: Path) -> bool:
    """Gives the staged file the other's owner and mode, and tells whether that was allowed.

    Only root can give a file away, so a colleague's file has to be written in place.
    """
    status = path.stat()
    try:
        os.chown(staged, status.st_uid, status.st_gid)
    except PermissionError:
        return False
    shutil.copystat(path, staged)  # the mode and the access lists; writing then sets the time
    return True


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignores the signals that end a command. Python delivers them to its main thread only."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_main else ()
    previous = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
