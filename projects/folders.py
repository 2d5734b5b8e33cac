"""What a folder holds: sources, the two sides of an operator, or nothing of the project's own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..core.chips import A2, A950, ARCHITECTURES, Architecture

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
HEADER_SUFFIXES = (".h", ".hpp")
_SKIPPED = frozenset({"__pycache__", "node_modules", "build", "build_out", "dist", "third_party", "site-packages"})
# Far more than any project has. It ends the walk when the root is a home folder, or `/`.
_MOST_FOLDERS = 50_000
# How folders and files are marked as being for other chips than each of ours.
_OTHER_CHIPS = {
    A2: re.compile(r"(?:^|_)(?:arch(?:20|3[5-9])|apt|regbase|a5|ascend950|ascend910_95|ascend310p)(?:_|$)"),
    A950: re.compile(r"(?:^|_)(?:arch(?:2\d|3[26-9])|a2a3|ascend910b|ascend910_93|ascend310p)(?:_|$)"),
}
_CMAKE_PROJECT = re.compile(rb"^[ \t]*project\s*\(", re.MULTILINE | re.IGNORECASE)


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder with its files' names, outer ones first. Builds, environments and hidden ones are left out."""
    for count, (folder, subfolders, names) in enumerate(os.walk(root)):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders or count > _MOST_FOLDERS:
            subfolders.clear()
        subfolders[:] = sorted(name for name in subfolders if name not in _SKIPPED and not name.startswith("."))
        yield Path(folder), sorted(names)


def is_for_another_chip(path: Path, architecture: Architecture) -> bool:
    """Tells by its name and its folders whether a file is for other chips than this. Give a relative path."""
    return any(_OTHER_CHIPS[architecture].search(part) for part in (*path.parent.parts, path.stem))


def fit_for(path: Path, architecture: Architecture) -> int:
    """Returns 1 for a file that is marked as being for this chip, -1 if it is for another, and else 0."""
    if is_for_another_chip(path, architecture):
        return -1
    return any(is_for_another_chip(path, other) for other in ARCHITECTURES)


def is_environment(folder: Path) -> bool:
    """Tells whether the folder is a virtual or a conda environment."""
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")


def has_host_and_kernel(folder: Path) -> bool:
    """Tells whether the folder has both op_host/ and op_kernel/."""
    return (folder / "op_host").is_dir() and (folder / "op_kernel").is_dir()


def sources_in(folder: Path, recursive: bool = True) -> list[Path]:
    """Returns the folder's C++ and AscendC sources, without headers, in order."""
    found = folder.glob("**/*" if recursive else "*")
    return sorted(path for path in found if path.suffix in SOURCE_SUFFIXES and path.is_file())


def starts_a_cmake_project(folder: Path) -> bool:
    """Tells whether the folder's CMake file can be configured by itself, and is not only added by another's."""
    path = folder / "CMakeLists.txt"
    return path.is_file() and _CMAKE_PROJECT.search(path.read_bytes()) is not None


def top_of_build(start: Path) -> Path:
    """Returns the folder of the CMake project that this one is a part of, through a CMake file at every level."""
    for folder in (start, *start.parents):
        if starts_a_cmake_project(folder):
            return folder
        if not (folder / "CMakeLists.txt").is_file():
            break
    return start
