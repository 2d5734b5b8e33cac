"""Tells the folders that are no part of a project from those that are."""

import os
from pathlib import Path


def is_environment(folder: Path) -> bool:
    """Tells whether the folder is a virtual or a conda environment."""
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
