"""Keeps what a job writes away from the user's files, also where a test names them by their full path.

Python's own file functions are led from the project to its copy. Anything else, such as host C++ or a child process,
finds the project read-only, where the kernel lets a process have mounts of its own. Outside the project a test writes
as it would by itself, and the journal takes back what it writes in an experiment.
"""

import builtins
import contextlib
import ctypes
import errno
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

from ...core.messages import say
from ..runner.jobs import Job
from ..runner.journal import remember

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READERS = ("stat", "lstat", "access")
_CHANGERS = ("mkdir", "rmdir", "remove", "unlink", "truncate", "chmod", "chown", "utime")
_MOVERS = ("rename", "replace", "link")
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_FULL_PATH = re.compile(r"""(?<![\w.])/[^\s'";|&<>]+""")
# From Linux's sched.h and mount.h.
_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_MS_RDONLY = 1
_MS_REMOUNT = 32
_MS_BIND = 1 << 12
_MS_REC = 1 << 14
_MS_SLAVE = 1 << 19

_Function = Callable[..., Any]


def confine(job: Job) -> None:
    """Confines this process for the rest of its life."""
    paths = _Redirection(job)
    if job.is_emulated:  # a driver may not know its card from another namespace
        _mount_read_only(paths.origin, paths.scratch)
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(dir=job.folder)

    redirected_open: Any = _Unbound(_redirect_open(io.open, paths))
    builtins.open = io.open = redirected_open
    _replace_in_os("open", _redirect_os_open(os.open, paths))
    for name in _READERS:
        _replace_in_os(name, _redirect_one_path(getattr(os, name), paths, writes=False))
    for name in _CHANGERS:
        _replace_in_os(name, _redirect_one_path(getattr(os, name), paths, writes=True))
    for name in _MOVERS:
        _replace_in_os(name, _redirect_two_paths(getattr(os, name), paths, changes_first=True))
    _replace_in_os("symlink", _redirect_two_paths(os.symlink, paths, changes_first=False))
    torch.save = _redirect_save(torch.save, paths)  # it opens the file in C++
    sys.addaudithook(paths.audit)


# Each of these keeps the names of the original's parameters, since a test may pass them by keyword.
def _redirect_open(function: _Function, paths: "_Redirection") -> _Function:
    def opened(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        only_reads = set(mode) <= set("rbt")
        return function(paths.redirect(file, writes=not only_reads), mode, *args, **kwargs)

    return opened


def _redirect_os_open(function: _Function, paths: "_Redirection") -> _Function:
    def opened(path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        path = paths.redirect(path, writes=bool(flags & _WRITING), dir_fd=kwargs.get("dir_fd"))
        return function(path, flags, *args, **kwargs)

    return opened


def _redirect_one_path(function: _Function, paths: "_Redirection", writes: bool) -> _Function:
    def call(path: Any, *args: Any, **kwargs: Any) -> Any:
        return function(paths.redirect(path, writes, dir_fd=kwargs.get("dir_fd")), *args, **kwargs)

    return call


def _redirect_two_paths(function: _Function, paths: "_Redirection", changes_first: bool) -> _Function:
    def call(src: Any, dst: Any, *args: Any, **kwargs: Any) -> Any:
        if changes_first:
            src = paths.redirect(src, writes=True)
        return function(src, paths.redirect(dst, writes=True), *args, **kwargs)

    return call


def _redirect_save(function: _Function, paths: "_Redirection") -> _Function:
    def save(obj: Any, f: Any, *args: Any, **kwargs: Any) -> Any:
        return function(obj, paths.redirect(f, writes=True), *args, **kwargs)

    return save


def _replace_in_os(name: str, function: _Function) -> None:
    """Replaces a function of `os`, also in the sets by which shutil and pathlib learn what it can do."""
    original, replacement = getattr(os, name), _Unbound(function)
    setattr(os, name, replacement)
    for supporting in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if original in supporting:
            supporting.add(replacement)


class _Unbound:
    """A function that, like a built-in one, does not become a method of a class that stores it."""

    def __init__(self, function: _Function) -> None:
        self._function = function
        self.__name__ = function.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._function(*args, **kwargs)


class _Redirection:
    """Decides which file a path stands for, and sees to the journal before one outside the project is changed."""

    def __init__(self, job: Job) -> None:
        self.origin = job.context.origin.resolve()
        self.scratch = job.context.project.parent
        self._copy = job.context.project
        self._is_experiment = job.is_experiment
        self._started = job.context.started
        # Folders that may lie within the project, and are no part of it.
        self._exempt = (f"{self.scratch}/",)
        environment = Path(sys.prefix).resolve()
        if self.origin in environment.parents:
            self._exempt += (f"{environment}/",)
        self._busy: set[int] = set()  # the threads that are in `redirect`, whose own use of files is left alone

    def redirect(self, path: Any, writes: bool, dir_fd: int | None = None) -> Any:
        """Returns the path to use for this one, which is the same object if it is not redirected."""
        thread = threading.get_ident()
        if thread in self._busy or not isinstance(path, str | bytes | os.PathLike):
            return path
        self._busy.add(thread)
        try:
            folder = "" if dir_fd is None else f"/proc/self/fd/{dir_fd}"
            return self._in_copy(os.path.join(folder, os.fsdecode(path)), writes) or path
        finally:
            self._busy.discard(thread)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Refuses the writes to the project that went round `redirect`, such as those of modules' bytecode."""
        if event == "open":
            path, _mode, flags = arguments
            if flags & _WRITING and os.path.isabs(str(path)) and self.redirect(path, writes=True) is not path:
                raise _refusal(path)
        elif event == "os.mkdir" and self._is_in_project(str(arguments[0])):
            raise _refusal(arguments[0])
        elif event in ("subprocess.Popen", "os.system") and self._is_experiment:
            # A child process is not seen to write. It will have written the same files in the real run.
            for name in _FULL_PATH.findall(str(arguments[:2])):
                if os.path.isfile(name) and os.stat(name).st_ctime >= self._started:
                    self.redirect(name, writes=True)

    def _in_copy(self, name: str, writes: bool) -> str | None:
        """Returns the file of the copy that stands for this one, or None if the file itself is to be used."""
        real = os.path.abspath(name)
        if writes and not self._is_in_project(real):
            real = os.path.realpath(name)  # a link may lead into the project
        if not self._is_in_project(real):
            if writes:
                self._before_change(real)
            return None
        twin = self._copy / os.path.relpath(real, self.origin)
        if writes:
            _bring_over(Path(real), twin)
            return str(twin)
        # What only the user's tree has is read from there.
        if os.path.isfile(twin) or not os.path.lexists(real):
            return str(twin)
        return None

    def _is_in_project(self, real: str) -> bool:
        return f"{real}/".startswith(f"{self.origin}/") and not f"{real}/".startswith(self._exempt)

    def _before_change(self, real: str) -> None:
        """Puts a file of the user's in the journal, if this job is an experiment."""
        is_users = not real.startswith((*self._exempt, *_NOT_FILES)) and "/__pycache__" not in real
        if self._is_experiment and is_users and (os.path.isfile(real) or not os.path.lexists(real)):
            with contextlib.suppress(PermissionError):
                remember(self.scratch, real)


def _refusal(path: Any) -> PermissionError:
    return PermissionError(errno.EACCES, str(say("tests cannot write to the project by this route")), path)


def _bring_over(real: Path, twin: Path) -> None:
    """Gives the copy what a write to this path needs. It lacks some folders, and for a generated test it is empty."""
    if real.parent.is_dir():
        twin.parent.mkdir(parents=True, exist_ok=True)
    if real.is_dir():
        twin.mkdir(exist_ok=True)
    elif real.is_file() and not os.path.lexists(twin):
        shutil.copyfile(real, twin)


def _mount_read_only(project: Path, scratch: Path) -> None:
    """Makes the project read-only for this process and its children, unless the system allows no namespaces."""
    libc = ctypes.CDLL(None)
    if not _enter_own_mount_namespace(libc):
        return

    def mount(path: Path, flags: int) -> bool:
        return libc.mount(os.fsencode(path), os.fsencode(path), None, ctypes.c_ulong(flags), None) == 0

    # First of all, no mount of ours may spread to the rest of the system. The scratch folder may lie in the project.
    if mount(Path("/"), _MS_REC | _MS_SLAVE) and mount(scratch, _MS_BIND) and mount(project, _MS_BIND | _MS_REC):
        # A remount must repeat the flags that the system has locked.
        locked = os.statvfs(project).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        mount(project, _MS_BIND | _MS_REMOUNT | _MS_RDONLY | locked)


def _enter_own_mount_namespace(libc: ctypes.CDLL) -> bool:
    """Returns whether that could be done. An ordinary user needs a user namespace for it, and stays that user there."""
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNS) == 0:
        return True
    if libc.unshare(_CLONE_NEWNS | _CLONE_NEWUSER) != 0:
        return False
    with contextlib.suppress(PermissionError):
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    return True
