"""The job that runs the user's tests, unchanged, under pytest or as scripts."""

import contextlib
import functools
import inspect
import runpy
import sys
import unittest
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np
import pytest
import torch

from ....projects.discovery import MAIN_BLOCK, TestFile
from ...runner.jobs import Finished, Job
from .classifying import EndOfTest
from .reporting import Reporter

_OPTIONS = ("-p", "no:cacheprovider", "-p", "no:faulthandler", "-o", "addopts=", "--continue-on-collection-errors")
# How pytest words a test that was marked to fail, and passes. The operator is then right.
_UNEXPECTED_SUCCESS = ("[XPASS(strict)]", "Unexpected success")
_NO_TESTS_RAN = 5  # the status of unittest.main from Python 3.12 on


class _Plugin:
    def __init__(self, reporter: Reporter, files: Sequence[TestFile]) -> None:
        self._reporter, self._files = reporter, {file.path: file for file in files}
        self._ending = EndOfTest()
        self.waiting: list[pytest.Item] = []
        self.has_begun = False

    def is_of_operator(self, item: pytest.Item) -> bool:
        file = self._files.get(item.nodeid.partition("::")[0])
        return file is None or file.reaching is None or getattr(item, "originalname", item.name) in file.reaching

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        """Code at the top of a file runs now, and may call the operator or fail. So may a class's parameters."""
        if not isinstance(collector, pytest.Module | pytest.Class):
            yield
            return
        self._reporter.begin(collector.nodeid)
        report = (yield).get_result()
        error = report.call.excinfo and report.call.excinfo.value
        if report.failed:
            error, file = error.__cause__ or error, self._files.get(collector.nodeid)
            self._reporter.end(
                collector.nodeid, EndOfTest(error), not _is_of_another_stack(file, error, self._reporter)
            )
        elif report.skipped or self._reporter.recorder.recording.calls:
            self._reporter.end(collector.nodeid, EndOfTest(error, _skip_reason(report)))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self._reporter.wants(item.nodeid)]
        self.waiting = list(items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._ending, self.has_begun = EndOfTest(), True
        self._reporter.begin(item.nodeid)
        raised = (yield).excinfo
        self.waiting.remove(item)
        self._ending.ends_the_run = raised is not None
        file = self._files.get(item.nodeid.partition("::")[0])
        # A `test_x(size)` that no fixture can supply is a helper of the file's main block, which runs it.
        if not (isinstance(self._ending.error, pytest.FixtureLookupError) and file and file.has_main_block):
            self._reporter.end(item.nodeid, self._ending, self.is_of_operator(item))
        if self._reporter.stopped:
            item.session.shouldstop = "enough"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, None]:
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
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        ending, error = self._ending, call.excinfo and call.excinfo.value
        has_failed = ending.error is not None and ending.skipped is None
        if has_failed or (report.failed and str(report.longrepr).startswith(_UNEXPECTED_SUCCESS)):
            return
        if error is None and report.failed:  # a plug-in for soft assertions fails the report itself
            error = AssertionError(str(report.longrepr))
        if error is None or str(error).startswith(_UNEXPECTED_SUCCESS):
            return
        is_expected = hasattr(report, "wasxfail")
        if is_expected and isinstance(error, pytest.xfail.Exception):
            # unittest's expectedFailure keeps the error to itself. A call of pytest.xfail has none.
            is_expected = getattr(getattr(item, "obj", None), "__unittest_expecting_failure__", False)
            error = AssertionError("it fails, as it is marked to") if is_expected else error
        ending.error, ending.expects_failure = error, is_expected
        ending.skipped = None if is_expected else _skip_reason(report)


def _is_false(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return value.dtype == torch.bool and value.numel() == 1 and not value
    return isinstance(value, bool | np.bool_) and not value


def _skip_reason(report: Any) -> str | None:
    if not report.skipped:
        return None
    return report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else "expected to fail"


def _run_pytest(reporter: Reporter, files: Sequence[TestFile]) -> None:
    plugin, paths = _Plugin(reporter, files), [file.path for file in files]
    root = str(reporter.job.context.project)
    status = pytest.main([*_OPTIONS, "--rootdir", root, "-qq", "-s", "--tb=no", *paths], [plugin])
    if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
        sys.stdout.flush()
        last_words = reporter.job.output.read_text(errors="replace").strip().rpartition("\n")[2]
        reporter.not_run(paths[0], f"pytest could not start: {last_words}", is_of_operator=True)
    elif not reporter.stopped:
        for item in plugin.waiting:
            reporter.not_run(item.nodeid, "pytest stopped before it", plugin.is_of_operator(item))
        if status == pytest.ExitCode.INTERRUPTED and not plugin.has_begun:
            reporter.not_run(paths[0], "pytest stopped while it collected the tests", is_of_operator=True)


def _is_of_another_stack(file: TestFile | None, error: BaseException | None, reporter: Reporter) -> bool:
    """Whether a shared file tests something larger that is built on the operator, with a package that is not there.

    The user's own pytest would not run it here either.
    """
    if file is None or file.is_own or file.is_direct or not isinstance(error, ModuleNotFoundError):
        return False
    package = (error.name or "").partition(".")[0]
    return package not in sys.modules and not any(reporter.job.context.project.glob(f"**/{package}/__init__.py"))


@contextlib.contextmanager
def _without_unittest_cases() -> Iterator[None]:
    """pytest has run them, and a main block mostly starts them again."""
    original = unittest.TestCase.run

    def run(case: unittest.TestCase, result: Any = None) -> Any:
        is_collected = type(case).__module__ == "__main__" and "<locals>" not in type(case).__qualname__
        return result if is_collected and "__init__" not in vars(type(case)) else original(case, result)

    with mock.patch.object(unittest.TestCase, "run", run):
        yield


def _run_script(reporter: Reporter, file: TestFile, test: str) -> None:
    script = reporter.job.context.project / file.path
    sys.argv[:] = [str(script)]
    sys.path.insert(0, str(script.parent))
    reporter.begin(test)
    ending, repeats_tests = EndOfTest(), file.has_main_block and not file.main_changes_tests
    try:
        with _without_unittest_cases() if repeats_tests else contextlib.nullcontext():
            runpy.run_path(str(script), run_name="__main__")
    except pytest.skip.Exception as skip:
        ending = EndOfTest(skip, str(skip))
    except BaseException as raised:
        succeeded = (None, 0, _NO_TESTS_RAN) if repeats_tests else (None, 0)
        ending.error = None if isinstance(raised, SystemExit) and raised.code in succeeded else raised
    if file.is_script or ending.error or reporter.recorder.recording.calls:
        reporter.end(test, ending, not _is_of_another_stack(file, ending.error, reporter))


def run(job: Job, send: Callable[[object], None]) -> None:
    reporter = Reporter(job, send)
    selection, only = job.context.selection, reporter.run.only
    spare = [f for f in selection.spare if reporter.run.left_out or any(t.startswith(f.path) for t in selection.also)]
    files = [file for file in (*selection.files, *spare) if not only or any(t.startswith(file.path) for t in only)]
    with reporter.recorder:
        if modules := [file for file in files if not file.is_script]:
            _run_pytest(reporter, modules)
        for file in (file for file in files if file.is_script or file.has_main_block):
            test = file.path if file.is_script else f"{file.path}::{MAIN_BLOCK}"
            if reporter.wants(test) and not reporter.stopped:
                _run_script(reporter, file, test)
    send(Finished())
