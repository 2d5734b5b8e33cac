"""The copy of a project that its tests run in, so that nothing they write lands in the user's tree."""

import contextlib
import fcntl
import os
import shutil
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import say
from ...projects.folders import is_environment
from .cache import cache_folder

# What tools keep for themselves. Any other folder may hold a test's data.
_OF_TOOLS = frozenset(
    {".git", ".hg", ".svn", ".ascend-precision", "__pycache__", "node_modules"}
    | {".tox", ".nox", ".ccache", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)
# CMake's cache holds absolute paths, so a build that found it in the copy would write to the original.
_OF_EARLIER_BUILDS = frozenset({"build", "dist"})
_FICLONE = 0x40049409  # the ioctl that makes a reflink
_SPARE_BYTES = 256 << 20  # left free for the builds and the saved cases


def copy_project(project: Path, target: Path, libraries: Literal["empty", "keep"], for_building: bool = False) -> None:
    """Copies every file that a test may read. Nothing in the copy leads back to a file of the user's.

    A build of our own stands in for libraries that are left empty.
    """
    project = project.resolve()
    left_out = _OF_TOOLS | _OF_EARLIER_BUILDS if for_building else _OF_TOOLS
    ours = {target.parent.resolve(), cache_folder().resolve()}
    target.mkdir(parents=True, exist_ok=True)
    unshared: dict[Path, int] = {}  # the sizes of the files whose bytes have to be copied
    for path in _entries(project, project, left_out, ours):
        name = path.relative_to(project)
        # Editors and builds may be at work in the project, and their files come and go.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if _is_inner_link(path, project, left_out):
                linked = target / path.resolve().relative_to(project)
                (target / name).symlink_to(os.path.relpath(linked, target / name.parent))
            elif path.is_dir():
                (target / name).mkdir(exist_ok=True)
            elif libraries == "empty" and _is_device_library(path):
                (target / name).touch()
            elif path.is_file() and not _reflink(path, target / name):
                unshared[name] = path.stat().st_size
    _require_room(project, target, unshared)
    for name in unshared:
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(project / name, target / name)
            _copy_mode(project / name, target / name)


def _entries(folder: Path, project: Path, left_out: frozenset[str], seen: set[Path]) -> Iterator[Path]:
    """Yields each folder before what it holds. `seen` has those that a link must not lead to."""
    seen = seen | {folder.resolve()}
    with contextlib.suppress(FileNotFoundError, PermissionError):
        for path in sorted(folder.iterdir()):
            if not os.path.isdir(path) or _is_inner_link(path, project, left_out):
                yield path
            elif path.name not in left_out and not is_environment(path) and not _leads_back(path, seen):
                yield path
                yield from _entries(path, project, left_out, seen)


def _is_inner_link(path: Path, project: Path, left_out: frozenset[str]) -> bool:
    """Tells whether this is a link to something that is copied too.

    Such a link stays one, and leads to the copy. Any other is replaced by what it leads to.
    """
    if not os.path.islink(path) or not os.path.exists(path) or not path.resolve().is_relative_to(project):
        return False
    return left_out.isdisjoint(path.resolve().relative_to(project).parts)


def _leads_back(folder: Path, seen: set[Path]) -> bool:
    """Tells whether copying this folder would come round to one of those again."""
    real = folder.resolve()
    return real in seen or (folder.is_symlink() and any(real in other.parents for other in seen))


def _reflink(path: Path, copy: Path) -> bool:
    """Shares the file's blocks until either side writes, where the file system can."""
    with path.open("rb") as source, copy.open("wb") as destination:
        try:
            fcntl.ioctl(destination, _FICLONE, source.fileno())
        except OSError:
            return False
    _copy_mode(path, copy)
    return True


def _copy_mode(path: Path, copy: Path) -> None:
    copy.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR)


def _require_room(project: Path, target: Path, sizes: dict[Path, int]) -> None:
    """Raises NotChecked if files of these sizes do not fit, and names the folder that holds most of them."""
    needed = sum(sizes.values())
    free = shutil.disk_usage(target).free
    if needed + min(needed, _SPARE_BYTES) <= free:
        return
    by_top: Counter[str] = Counter()
    for name, size in sizes.items():
        by_top[name.parts[0]] += size
    ((largest, size),) = by_top.most_common(1)
    raise NotChecked(
        say(
            "Tests run in a copy of {project}, which needs {needed:.1f} GB ({size:.1f} GB for {largest}), and the "
            "temporary folder has {free:.1f} GB free. Point TMPDIR at a larger disk, or move out of the project what "
            "the tests do not read.",
            project=project,
            needed=needed / 2**30,
            size=size / 2**30,
            largest=largest,
            free=free / 2**30,
        ),
        ReasonKind.ENVIRONMENT,
    )


def _is_device_library(path: Path) -> bool:
    return path.suffix == ".so" and path.name.startswith("lib") and path.parent.name == "lib"


def python_roots(project: Path) -> list[Path]:
    """Returns the folders of the project's own Python packages, which must win over installed ones, and its root."""
    markers = [*project.glob("python/*/__init__.py"), *project.glob("python/*/*/__init__.py")]
    packages = [marker.parent for marker in markers if not (marker.parent.parent / "__init__.py").exists()]
    return [*dict.fromkeys(package.parent for package in sorted(packages)), project]
