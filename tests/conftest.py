import os
import signal

import pytest
from support.projects import Project

# The commands under test would inherit these: a background job ignores interrupts, and some commands run pytest.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.pop("PYTEST_ADDOPTS", None)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
