"""The job that runs the user's tests, unchanged, under pytest or as scripts."""

import contextlib
import runpy
import sys
import unittest
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import pytest

from ....core.messages import verbatim
from ....projects.discovery import MAIN_BLOCK, TestFile
from ...runner.jobs import Finished, Job
from .pytest_plugin import needs_absent_package, run_pytest
from .reporter import Reporter
from .statuses import EndOfTest

_NO_TESTS_RAN = 5  # the status of unittest.main from Python 3.12 on


def run(job: Job, send: Callable[[object], None]) -> None:
    """Sends `Started` and a `TestResult` for each test, and then `Finished`."""
    reporter = Reporter(job, send)
    files = job.files
    with reporter.recorder, reporter.recorder.watching_backward_passes():
        if modules := [file for file in files if not file.is_script]:
            run_pytest(reporter, modules)
        for file in files:
            if not (file.is_script or file.has_main_block):
                continue
            test = file.path if file.is_script else f"{file.path}::{MAIN_BLOCK}"
            if reporter.wants(test) and not reporter.stopped:
                _run_script(reporter, file, test)
    send(Finished())


def _run_script(reporter: Reporter, file: TestFile, test: str) -> None:
    """Runs a file as `python FILE` would, as one test."""
    project = reporter.job.context.project
    script = project / file.path
    sys.argv[:] = [str(script)]
    sys.path.insert(0, str(script.parent))
    reporter.begin(test)
    ending = EndOfTest()
    repeats_tests = file.has_main_block and not file.main_changes_tests
    try:
        with _without_unittest_cases() if repeats_tests else contextlib.nullcontext():
            runpy.run_path(str(script), run_name="__main__")
    except pytest.skip.Exception as skip:
        ending = EndOfTest(skip, skipped=verbatim(str(skip)))
    except SystemExit as exit_request:
        successes = (None, 0, _NO_TESTS_RAN) if repeats_tests else (None, 0)
        if exit_request.code not in successes:
            ending.error = exit_request
    except BaseException as error:
        ending.error = error
    # A main block that neither fails nor calls the operator is no test.
    if file.is_script or ending.error or reporter.recorder.recording.calls:
        reporter.end(test, ending, is_of_operator=not needs_absent_package(file, ending.error, project))


@contextlib.contextmanager
def _without_unittest_cases() -> Iterator[None]:
    """Keeps a main block from running again the unittest cases that pytest has run."""
    original = unittest.TestCase.run

    def run(case: unittest.TestCase, result: Any = None) -> Any:
        kind = type(case)
        is_at_top_level = kind.__module__ == "__main__" and "<locals>" not in kind.__qualname__
        if is_at_top_level and "__init__" not in vars(kind):
            return result
        return original(case, result)

    with mock.patch.object(unittest.TestCase, "run", run):
        yield
