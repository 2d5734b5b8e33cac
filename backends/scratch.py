"""The copy of a project that its tests run in, so that nothing they write lands in the user's tree."""

import contextlib
import math
import os
import shutil
import stat
from pathlib import Path
from typing import Literal

_LEFT_OUT = {"__pycache__", "node_modules", "build", "dist"}
_COPY_BUDGET = 512 << 20


def copy_project(project: Path, target: Path, libraries: Literal["empty", "keep"], for_building: bool = False) -> None:
    """A build of our own stands in for libraries that are left empty.

    Past the budget files are linked, unless for building: a build may write to any of them.
    """
    files: list[tuple[int, Path]] = []
    seen = {project.resolve(), target.parent.resolve()}
    for folder, subfolders, names in os.walk(project, followlinks=True):
        subfolders[:] = [name for name in subfolders if _is_wanted(Path(folder, name), seen)]
        (target / os.path.relpath(folder, project)).mkdir(parents=True, exist_ok=True)
        for path in (Path(folder, name) for name in names):
            # Editors and builds may be at work in the project, and their files come and go.
            with contextlib.suppress(FileNotFoundError):
                files += [(path.stat().st_size, path)] if path.is_file() else []
    budget = math.inf if for_building else _COPY_BUDGET
    for size, path in sorted(files):
        copy = target / path.relative_to(project)
        budget -= size
        if libraries == "empty" and path.suffix == ".so" and _is_device_library(path):
            copy.touch()
        elif budget < 0 or not os.access(path, os.R_OK):
            copy.symlink_to(path)
        else:
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(path, copy)
                copy.chmod(path.stat().st_mode | stat.S_IWUSR)


def _is_wanted(folder: Path, seen: set[Path]) -> bool:
    """`seen` stops links from leading in circles."""
    real = folder.resolve()
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    if (
        folder.name.startswith(".")
        or folder.name in _LEFT_OUT
        or is_environment
        or (folder.is_symlink() and real in seen)
    ):
        return False
    seen.add(real)
    return real.name != "" and not any(real in other.parents for other in seen if folder.is_symlink())


def _is_device_library(path: Path) -> bool:
    return path.name.startswith("lib") and path.parent.name == "lib"


def python_roots(project: Path) -> list[Path]:
    """Folders that hold the project's own Python packages, which must win over installed copies."""
    markers = [*project.glob("python/*/__init__.py"), *project.glob("python/*/*/__init__.py")]
    packages = [marker.parent for marker in markers if not (marker.parent.parent / "__init__.py").exists()]
    return [*dict.fromkeys(package.parent for package in sorted(packages)), project]
