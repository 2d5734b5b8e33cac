"""What a folder holds: sources, the two sides of an operator, or nothing of the project's own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
HEADER_SUFFIXES = (".h", ".hpp")
_SKIPPED = frozenset({"__pycache__", "node_modules", "build", "build_out", "dist", "third_party", "site-packages"})
# Far more than any project has. It ends the walk when the root is a home folder, or `/`.
_MOST_FOLDERS = 50_000
# How folders and files are marked as being for Ascend 950 (`apt`, `regbase`) or for the 310 series.
_OTHER_CHIP = re.compile(r"(?:^|_)(?:arch(?:20|3[5-9])|apt|regbase|a5|ascend950|ascend910_95|ascend310p)(?:_|$)")
_CMAKE_PROJECT = re.compile(rb"^[ \t]*project\s*\(", re.MULTILINE | re.IGNORECASE)


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder with its files' names, outer ones first. Builds, environments and hidden ones are left out."""
    for count, (folder, subfolders, names) in enumerate(os.walk(root)):
        if "pyvenv.cfg" in names or "conda-meta" in subfolders or count > _MOST_FOLDERS:
            subfolders.clear()
        subfolders[:] = sorted(name for name in subfolders if name not in _SKIPPED and not name.startswith("."))
        yield Path(folder), sorted(names)


def is_for_another_chip(path: Path) -> bool:
    """Tells by its name and its folders whether a file is for other chips than Atlas A2. Give a relative path."""
    return any(_OTHER_CHIP.search(part) for part in (*path.parent.parts, path.stem))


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
