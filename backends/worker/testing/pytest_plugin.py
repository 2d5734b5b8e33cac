"""Runs test files under pytest, and tells the reporter how each test ended."""

import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch

from ....core.messages import Message, phrase, say
from ....projects.discovery import TestFile
from ...runner.jobs import TALLY
from ...runner.output import last_line
from .reporter import Reporter
from .statuses import EndOfTest

_OPTIONS = (
    *("-p", "no:cacheprovider"),
    *("-p", "no:faulthandler"),  # the engine has its own handlers for signals
    *("-o", "addopts="),  # the project's options may stop early, or need a plug-in
    *("-o", "disable_test_id_escaping_and_forfeit_all_rights_to_community_support=true"),  # ids in Chinese stay legible
    "--continue-on-collection-errors",
    *("-qq", "-s", "--tb=no"),
)
# How pytest words a test that was marked to fail, and passes. The operator is then right.
_UNEXPECTED_SUCCESS = ("[XPASS(strict)]", "Unexpected success")

_Wrapper = Generator[None, Any, None]


def run_pytest(reporter: Reporter, files: Sequence[TestFile]) -> None:
    """Runs the files, and reports also the tests that pytest did not come to."""
    plugin = _Plugin(reporter, files)
    paths = [file.path for file in files]
    status = pytest.main([*_OPTIONS, "--rootdir", str(reporter.job.context.project), *paths], [plugin])
    if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
        sys.stdout.flush()
        why = say("pytest could not start: {error}", error=last_line(reporter.job.output))
        error, project = plugin.conftest_error, reporter.job.context.project
        for file in files:
            is_excused = needs_absent_package(file, error, project)
            reporter.not_run(file.path, why, not is_excused, absent_module=(error.name or "") if error else "")
    elif not reporter.stopped:
        for item in plugin.waiting:
            reporter.not_run(item.nodeid, say("pytest stopped before it"), plugin.is_of_operator(item))
        if status == pytest.ExitCode.INTERRUPTED and not plugin.has_begun:
            reporter.not_run(paths[0], say("pytest stopped while it collected the tests"), is_of_operator=True)


def needs_absent_package(file: TestFile | None, error: BaseException | None, project: Path) -> bool:
    """Tells whether a shared file tests something built on the operator, with a package that is not installed.

    The user's own pytest would not run it here either, so it does not count as a test of the operator.
    """
    if file is None or file.is_essential or not isinstance(error, ModuleNotFoundError):
        return False
    package = (error.name or "").partition(".")[0]
    is_installed = hasattr(sys.modules.get(package), "__file__")
    return not is_installed and not _has_package(project, package)


@functools.cache
def _has_package(project: Path, package: str) -> bool:
    return any(project.glob(f"**/{package}/__init__.py"))


class _Plugin:
    """The hooks by which pytest's collection and its tests reach the reporter."""

    def __init__(self, reporter: Reporter, files: Sequence[TestFile]) -> None:
        self.waiting: list[pytest.Item] = []  # the tests that have not ended
        self.has_begun = False
        self.conftest_error: ModuleNotFoundError | None = None  # for which a conftest.py could not be imported
        self._reporter = reporter
        self._files = {file.path: file for file in files}
        self._ending = EndOfTest()  # of the test that is running
        self._collected = 0
        self._tally = os.open(reporter.job.tally, os.O_WRONLY | os.O_CREAT)  # now, since a test may mock `open`

    def is_of_operator(self, item: pytest.Item) -> bool:
        """Tells whether the source of this test may call the operator."""
        file = self._file_of(item)
        return file is None or file.reaching is None or getattr(item, "originalname", item.name) in file.reaching

    def _write_tally(self) -> None:
        with contextlib.suppress(OSError):  # it only shows progress
            os.pwrite(self._tally, TALLY.pack(self._collected - len(self.waiting), self._collected), 0)

    def _file_of(self, item: pytest.Item | pytest.Collector) -> TestFile | None:
        return self._files.get(item.nodeid.partition("::")[0])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> _Wrapper:
        self._reporter.placeholders.install()  # again, since pytest has put its own finder first
        outcome = yield
        cause = outcome.excinfo and outcome.excinfo[1].__cause__
        if isinstance(cause, ModuleNotFoundError):
            self.conftest_error = cause

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> _Wrapper:
        """Treats the code at the top of a file, and a class's parameters, as a test: it may call the operator."""
        if not isinstance(collector, pytest.Module | pytest.Class):
            yield
            return
        reporter, test = self._reporter, collector.nodeid
        reporter.begin(test)
        report = (yield).get_result()
        error = _error_of(report.call)
        if report.failed:
            if error is not None and error.__cause__ is not None:  # pytest has wrapped the file's own error
                error = error.__cause__
            file = self._file_of(collector)
            # Among placeholders, the lack of a package may show as any error.
            lacks_package = bool(file and not file.is_essential and reporter.placeholders.remarks)
            is_excused = lacks_package or needs_absent_package(file, error, reporter.job.context.project)
            reporter.end(test, EndOfTest(error), is_of_operator=not is_excused)
        elif report.skipped or reporter.recorder.recording.calls:
            reporter.end(test, EndOfTest(error, skipped=_skip_reason(report)))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self._reporter.wants(item.nodeid)]
        self.waiting = list(items)
        self._collected = len(items)
        self._write_tally()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _Wrapper:
        """Surrounds one test, with its fixtures."""
        self._ending = EndOfTest()
        self.has_begun = True
        self._reporter.begin(item.nodeid)
        outcome = yield
        self.waiting.remove(item)
        self._write_tally()
        self._ending.ends_the_run = outcome.excinfo is not None
        # A `test_x(size)` that no fixture can supply is a helper of the file's main block, which runs it.
        file = self._file_of(item)
        is_helper = isinstance(self._ending.error, pytest.FixtureLookupError) and file and file.has_main_block
        if not is_helper:
            is_excused = needs_absent_package(file, self._ending.error, self._reporter.job.context.project)
            self._reporter.end(item.nodeid, self._ending, self.is_of_operator(item) and not is_excused)
        if self._reporter.stopped:
            item.session.shouldstop = "enough"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> _Wrapper:
        """Notes a test that returns its verdict, which pytest would pass."""
        function = pyfuncitem.obj

        @functools.wraps(function)
        def noting_the_result(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            self._ending.returned_false = _is_false(function(*args, **kwargs))

        if not inspect.iscoroutinefunction(function):
            pyfuncitem.obj = noting_the_result
        yield
        pyfuncitem.obj = function

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> _Wrapper:
        """Notes the error of a test's setup, body, subtest or teardown. The first failure stays; a skip does not."""
        report = (yield).get_result()
        ending = self._ending
        has_failed = ending.error is not None and ending.skipped is None
        if has_failed or (report.failed and str(report.longrepr).startswith(_UNEXPECTED_SUCCESS)):
            return
        error = _error_of(call)
        if error is None and report.failed:  # a plug-in for soft assertions fails the report itself
            error = AssertionError(str(report.longrepr))
        if error is None or str(error).startswith(_UNEXPECTED_SUCCESS):
            return
        is_expected = hasattr(report, "wasxfail")
        if is_expected and isinstance(error, pytest.xfail.Exception):
            # unittest's expectedFailure keeps the error to itself. A call of pytest.xfail has none, and is a skip.
            is_expected = getattr(getattr(item, "obj", None), "__unittest_expecting_failure__", False)
            if is_expected:
                error = AssertionError(say("it fails, as it is marked to"))
        ending.error = error
        ending.expects_failure = is_expected
        ending.skipped = None if is_expected else _skip_reason(report)


def _error_of(call: pytest.CallInfo[Any]) -> BaseException | None:
    return None if call.excinfo is None else call.excinfo.value


def _is_false(value: Any) -> bool:
    """Tells whether this is False as Python, numpy or torch has it, and no other empty or zero value."""
    if isinstance(value, torch.Tensor):
        return value.dtype == torch.bool and value.numel() == 1 and not value
    return isinstance(value, bool | np.bool_) and not value


def _skip_reason(report: Any) -> Message | None:
    if not report.skipped:
        return None
    if not isinstance(report.longrepr, tuple):
        return say("expected to fail")
    _file, _line, reason = report.longrepr
    return phrase(reason.removeprefix("Skipped: "))  # it may be one of our own
