"""`v1/` holds what release 0.1.0 stored for the project in it, and the options that its commands had.

Never regenerate or format those files. The operator `blend` read `bGm[0]` for `bGm[at]` in line 29 of its kernel, and
the project is as `debug --apply` left it.
"""

import shutil
from pathlib import Path

import pytest
from support.projects import Project

collect_ignore = ["v1"]


@pytest.fixture
def v1(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "v1"))


@pytest.fixture
def patched(v1, tmp_path):
    """The project with the release's patch in it."""
    return Project(tmp_path / "project", lambda root: shutil.copytree(v1 / "project", root))


@pytest.fixture
def faulty(patched):
    """The project as it was before that patch."""
    assert patched.report("undo", "blend")["exit"] == 0
    return patched
