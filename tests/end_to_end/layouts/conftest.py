import shutil
from pathlib import Path

import pytest
from support.projects import Project

collect_ignore = ["projects", "scene"]


@pytest.fixture
def laid_out(tmp_path):
    """A copy of one of the projects beside this file, each with one fault; or of all, for ''."""

    def copy(name):
        source, skipped = Path(__file__).with_name("projects") / name, shutil.ignore_patterns("__pycache__")
        return Project(tmp_path / (name or "all"), lambda root: shutil.copytree(source, root, ignore=skipped))

    return copy
