"""The job that runs the user's tests, unchanged, under pytest or as scripts."""

import functools
import inspect
import runpy
import sys
from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np
import pytest
import torch

from ..discovery import MAIN_BLOCK, TestFile
from .classifying import Ending
from .jobs import Finished, Job
from .reporting import Reporter

_OPTIONS = ("-p", "no:cacheprovider", "-p", "no:faulthandler", "-o", "addopts=", "--continue-on-collection-errors")


class _Plugin:
    def __init__(self, reporter: Reporter, files: Sequence[TestFile]) -> None:
        self._reporter, self._files = reporter, {file.path: file for file in files}
        self._ending = Ending()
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
            self._reporter.end(collector.nodeid, Ending(error.__cause__ or error))
        elif report.skipped or self._reporter.recorder.recording.calls:
            self._reporter.end(collector.nodeid, Ending(error, _skip_reason(report)))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self._reporter.wants(item.nodeid)]
        self.waiting = list(items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._ending, self.has_begun = Ending(), True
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
        if ending.error is not None or error is None:  # a strict xfail that passes has no error, and is right
            return
        is_expected = hasattr(report, "wasxfail")
        if is_expected and isinstance(error, pytest.xfail.Exception):
            # unittest's expectedFailure keeps the error to itself. A call of pytest.xfail has none.
            is_expected = getattr(getattr(item, "obj", None), "__unittest_expecting_failure__", False)
            error = AssertionError("it fails, as it is marked to") if is_expected else error
        if report.failed and str(error).startswith("Unexpected success"):
            return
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


def _run_script(reporter: Reporter, path: str, test: str) -> None:
    script = reporter.job.context.project / path
    sys.argv[:] = [str(script)]
    sys.path.insert(0, str(script.parent))
    reporter.begin(test)
    ending = Ending()
    try:
        runpy.run_path(str(script), run_name="__main__")
    except pytest.skip.Exception as skip:
        ending = Ending(skip, str(skip))
    except BaseException as raised:
        ending.error = None if isinstance(raised, SystemExit) and not raised.code else raised
    reporter.end(test, ending)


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
                _run_script(reporter, file.path, test)
    send(Finished())
