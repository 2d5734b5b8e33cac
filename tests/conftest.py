import os
import signal

import pytest
from support.projects import Project

# The commands under test would inherit these: a background job ignores interrupts, some commands run pytest,
# and prose follows the locale.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.pop("PYTEST_ADDOPTS", None)
os.environ["LANGUAGE"] = "en"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
