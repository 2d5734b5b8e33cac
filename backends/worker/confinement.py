"""Keeps what a job writes away from the user's files, also where a test names them by their full path.

Python's own file functions are led from the project to its copy. Anything else, such as host C++ or a child process,
finds the project read-only, where the kernel lets a process have mounts of its own. Outside the project a test writes
as it would by itself, and the journal takes back what it writes in an experiment.
"""

import builtins
import contextlib
import ctypes
import io
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..runner.jobs import Job
from ..runner.journal import remember

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READERS = ("stat", "lstat", "access")
_CHANGERS = ("mkdir", "rmdir", "remove", "unlink", "truncate", "chmod", "chown", "utime")
_MOVERS = ("rename", "replace", "link")
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_FULL_PATH = re.compile(r"""(?<![\w.])/[^\s'";|&<>]+""")
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_SLAVE = 1, 32, 1 << 12, 1 << 14, 1 << 19


def confine(job: Job) -> None:
    """The job's process is disposable, so nothing is put back."""
    files = _Files(job)
    if job.is_emulated:  # a driver may not know its card from another namespace
        _mount_read_only(files.origin, files.scratch)
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(dir=job.folder)

    def opening(function: Callable[..., Any]) -> Callable[..., Any]:
        def opened(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            return function(files.place(file, writes=not set(mode) <= set("rbt")), mode, *args, **kwargs)

        return opened

    def opening_by_flags(function: Callable[..., Any]) -> Callable[..., Any]:
        def opened(path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
            return function(files.place(path, bool(flags & _WRITING), kwargs.get("dir_fd")), flags, *args, **kwargs)

        return opened

    def on_one_path(function: Callable[..., Any], writes: bool) -> Callable[..., Any]:
        def call(path: Any, *args: Any, **kwargs: Any) -> Any:
            return function(files.place(path, writes, kwargs.get("dir_fd")), *args, **kwargs)

        return call

    def on_two_paths(function: Callable[..., Any], changes_first: bool) -> Callable[..., Any]:
        def call(src: Any, dst: Any, *args: Any, **kwargs: Any) -> Any:
            return function(files.place(src, True) if changes_first else src, files.place(dst, True), *args, **kwargs)

        return call

    def saving(function: Callable[..., Any]) -> Callable[..., Any]:
        def save(obj: Any, f: Any, *args: Any, **kwargs: Any) -> Any:
            return function(obj, files.place(f, writes=True), *args, **kwargs)

        return save

    builtins.open = io.open = _Unbound(opening(io.open))  # type: ignore[assignment]
    _replace_in_os("open", opening_by_flags(os.open))
    for name in (*_READERS, *_CHANGERS):
        _replace_in_os(name, on_one_path(getattr(os, name), name in _CHANGERS))
    for name in _MOVERS:
        _replace_in_os(name, on_two_paths(getattr(os, name), changes_first=True))
    _replace_in_os("symlink", on_two_paths(os.symlink, changes_first=False))
    torch.save = saving(torch.save)  # it opens the file in C++
    sys.addaudithook(files.audit)


def _replace_in_os(name: str, function: Callable[..., Any]) -> None:
    original, replacement = getattr(os, name), _Unbound(function)
    setattr(os, name, replacement)
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in able:
            able.add(replacement)


class _Unbound:
    """Like a built-in function, it does not become a method of a class that stores it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.__name__ = function.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._function(*args, **kwargs)


class _Files:
    def __init__(self, job: Job) -> None:
        self.origin, self._copy = job.context.origin.resolve(), job.context.project
        self.scratch, self._is_experiment = self._copy.parent, job.is_experiment
        self._started = job.context.started
        self._exempt = (f"{self.scratch}/",)
        if self.origin in (prefix := Path(sys.prefix).resolve()).parents:
            self._exempt += (f"{prefix}/",)  # an environment within the project is no part of it
        self._busy: set[int] = set()  # the threads that are in `place`, whose own use of files is left alone

    def place(self, path: Any, writes: bool, folder: int | None = None) -> Any:
        """Returns the path to use for this one."""
        if threading.get_ident() in self._busy or not isinstance(path, str | bytes | os.PathLike):
            return path
        self._busy.add(threading.get_ident())
        try:
            name = os.path.join("" if folder is None else f"/proc/self/fd/{folder}", os.fsdecode(path))
            real = os.path.abspath(name)
            if writes and not self._is_in_project(real):
                real = os.path.realpath(name)
            if not self._is_in_project(real):
                if writes:
                    self._before_change(real)
                return path
            twin = self._copy / os.path.relpath(real, self.origin)
            if writes:
                _bring_over(Path(real), twin)
            return str(twin) if writes or os.path.isfile(twin) or not os.path.lexists(real) else path
        finally:
            self._busy.discard(threading.get_ident())

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Sees the writes that went round `place`, such as those of compiled modules' bytecode."""
        if event == "open" and arguments[2] & _WRITING and os.path.isabs(str(arguments[0])):
            if self.place(arguments[0], writes=True) is not arguments[0]:
                raise PermissionError(13, "tests cannot write to the project by this route", arguments[0])
        elif event == "os.mkdir" and self._is_in_project(str(arguments[0])):
            raise PermissionError(13, "tests cannot write to the project by this route", arguments[0])
        elif event in ("subprocess.Popen", "os.system") and self._is_experiment:
            # A child process is not seen to write. It will have written the same files in the real run.
            for name in _FULL_PATH.findall(str(arguments[:2])):
                if os.path.isfile(name) and os.stat(name).st_ctime >= self._started:
                    self.place(name, writes=True)

    def _is_in_project(self, real: str) -> bool:
        return f"{real}/".startswith(f"{self.origin}/") and not f"{real}/".startswith(self._exempt)

    def _before_change(self, real: str) -> None:
        is_users = not real.startswith((*self._exempt, *_NOT_FILES)) and "/__pycache__" not in real
        if self._is_experiment and is_users and (os.path.isfile(real) or not os.path.lexists(real)):
            with contextlib.suppress(PermissionError):
                remember(self.scratch, real)


def _bring_over(real: Path, twin: Path) -> None:
    """The copy lacks some folders, and for a test that we made it is empty."""
    if real.parent.is_dir():
        twin.parent.mkdir(parents=True, exist_ok=True)
    if real.is_dir():
        twin.mkdir(exist_ok=True)
    elif real.is_file() and not os.path.lexists(twin):
        shutil.copyfile(real, twin)


def _mount_read_only(project: Path, scratch: Path) -> None:
    """Does nothing where the system allows no namespaces, as in most containers."""
    libc, user, group = ctypes.CDLL(None), os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNS) != 0:
        if libc.unshare(_CLONE_NEWNS | _CLONE_NEWUSER) != 0:
            return
        with contextlib.suppress(PermissionError):
            for name, text in (
                ("setgroups", "deny"),
                ("uid_map", f"{user} {user} 1"),
                ("gid_map", f"{group} {group} 1"),
            ):
                Path("/proc/self", name).write_text(text)

    def mount(path: Path, flags: int) -> bool:
        return libc.mount(os.fsencode(path), os.fsencode(path), None, ctypes.c_ulong(flags), None) == 0

    # First of all, no mount of ours may spread to the rest of the system. The scratch folder may lie in the project.
    if mount(Path("/"), _MS_REC | _MS_SLAVE) and mount(scratch, _MS_BIND) and mount(project, _MS_BIND | _MS_REC):
        locked = os.statvfs(project).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        mount(project, _MS_BIND | _MS_REMOUNT | _MS_RDONLY | locked)
