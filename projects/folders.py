"""What a folder holds: sources, the two sides of an operator, or nothing of the project's own."""

import os
from pathlib import Path

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
HEADER_SUFFIXES = (".h", ".hpp")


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
