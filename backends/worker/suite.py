"""The job that runs the user's tests, unchanged, under pytest or as scripts."""

import runpy
import sys
import traceback
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import pytest
import torch

from ...core.case import TensorInfo
from ...core.trial import TestResult
from ..discovery import CAPTURED_TEST, is_preferred
from . import clocks
from .calls import dtype_name
from .comparisons import install_hooks
from .cost import Cost, TooLarge
from .device import open_device
from .jobs import GAP_MARKERS, Job, Started
from .memory import is_shortage, shortage_remedy
from .misfits import misfit_in
from .recorder import Recorder, Recording
from .saved_case import save_case
from .seeds import Seeds

# Mistakes in the test itself, which say nothing about the operator.
_TEST_MISTAKES = (ImportError, NameError, AttributeError, TypeError, SyntaxError, OSError)
_SCHEMA_ERRORS = ("Declaration: ", "function_schema.cpp")  # torch refused the arguments of the call
_MESSAGE_LIMIT = 400


class _Suite:
    """The steps common to both kinds of test."""

    def __init__(self, job: Job, send: Callable[[object], None]) -> None:
        assert job.run is not None
        self.job, self.run, self._send = job, job.run, send
        self._device = open_device(job)
        self._seeds = Seeds(job.run.seed)
        self.recorder = Recorder(self._device, job.context, job.run, self._before_call)
        self._test = ""
        # These are ours, and fail whenever their comparison does. A program's verdict is its own.
        made = [file.path for file in job.context.selection.files if file.text and file.path != CAPTURED_TEST]
        self._made = tuple(made) * (not job.context.is_program)
        self.stopped = False
        self._smallest_saved: tuple[bool, bool, bool, int] | None = None
        self._saved = 0
        Cost.most_elements = job.context.most_elements
        clocks.install(job.context.project)
        install_hooks(self.recorder.notice_comparison, job.run.lenient)

    def wants(self, test: str) -> bool:
        if self.run.only:
            return test in self.run.only
        selection = self.job.context.selection
        return selection.asks_for(test) != self.run.left_out or test in selection.also

    def begin(self, test: str) -> None:
        self._test = test
        self._send(Started(test))
        self._seeds.reset(test)
        self.recorder.recording = Recording()
        clocks.Measured.compared_at = None

    def _before_call(self) -> None:
        if self.run.saves_calls:
            alone = Recording(harmful_call=self.recorder.recording.calls[0])
            self._send(
                Started(self._test, save_case(self._test, False, alone, self.job.context, self.job.folder / "call"))
            )

    def end(self, test: str, error: BaseException | None, skipped: str | None = None) -> None:
        recording = self.recorder.recording
        result = TestResult(
            test, "passed", "", recording.launch_count, recording.blocks, recording.loops, recording.launches
        )
        result.inputs, result.is_redundant = list(recording.inputs), recording.is_redundant
        result.remarks, result.unlaunched = list(self._device.remarks), list(recording.unlaunched)
        self._classify(result, recording, error, skipped)
        result.compared = (comparison := recording.comparison) is not None
        with torch._C.DisableTorchFunction():
            result.checks_output = test.startswith(self._made) and recording.compares_an_output
        if comparison and comparison.failed and self.job.context.tolerance and result.status == "passed":
            result.status, result.message = "failed", f"it passes by its own tolerance, not by {comparison.tolerance}"
        result.overlooked_nan = result.status == "passed" and recording.overlooked_nan
        self._device.symbolize(result.launches)
        if (
            (result.is_failure or result.overlooked_nan or self.run.keep_case)
            and recording.calls
            and not self.run.corrupt
        ):
            with torch._C.DisableTorchFunction():
                self._attach_case(result, recording, error)
        self._send(result)
        # Every later test would wait out the same limit.
        self.stopped |= recording.fault == "endless" or not self._device.is_usable

    def _classify(
        self, result: TestResult, recording: Recording, error: BaseException | None, skipped: str | None
    ) -> None:
        text = _summary(error) if error else ""
        lacks_builtin = isinstance(error, AttributeError) and "_OpNamespace" in text
        unsupported = [h.facts["what"] for h in result.hazards if h.kind == "unsupported"]
        slow = [h.facts["milliseconds"] / 1000 for h in result.hazards if h.kind == "too-slow"]
        untried = [h.facts["why"] for h in result.hazards if h.kind == "untried"]
        if isinstance(error, TooLarge):
            result.status, result.message = "skipped", str(error)
        elif is_shortage(error):
            result.status, result.message = "unsupported", f"memory; {shortage_remedy()}"
        elif slow:
            result.status = "unsupported"
            result.message = (
                f"time; one launch would take {slow[0]:.0f} s or more. Raise --timeout, or use smaller inputs"
            )
        elif unsupported or recording.gap:
            result.status, result.message = "unsupported", (recording.gap or f"not emulated: {unsupported[0]}")
        elif recording.fault:
            result.status, result.message = "failed", "the kernel did not finish"
        elif error is None and untried:
            result.status, result.message = "unsupported", f"a trial of a possible race; {untried[0]}"
        elif error is None:
            result.status, result.message = ("passed", "") if skipped is None else ("skipped", skipped)
        elif recording.other_operator:
            result.status, result.message = "skipped", f"it needs another operator, {recording.other_operator}"
        elif lacks_builtin or isinstance(error, NotImplementedError) or any(marker in text for marker in GAP_MARKERS):
            result.status, result.message = "unsupported", text
        elif isinstance(error, AssertionError) and _is_about_timing(error):
            result.status, result.message = "skipped", "it asserts a timing, which means nothing on an emulator"
        else:
            breaks_schema = not recording.launch_count and any(word in str(error) for word in _SCHEMA_ERRORS)
            is_broken = not recording.calls or breaks_schema or isinstance(error, _TEST_MISTAKES)
            result.status, result.message = "broken" if is_broken else "failed", text

    def _attach_case(self, result: TestResult, recording: Recording, error: BaseException | None) -> None:
        """Only the most useful case will be debugged, so one that cannot be it is not saved."""
        size = sum(tensor.storage.numel() for tensor in recording.calls[0].saved.tensors)
        rank = (result.status != "failed", not is_preferred(result.test), recording.comparison is None, size)
        if self._smallest_saved is not None and rank >= self._smallest_saved:
            return
        self._smallest_saved, self._saved = rank, self._saved + 1
        path = self.job.folder / f"case-{self._saved}"
        result.case = save_case(result.test, result.status == "passed", recording, self.job.context, path)
        call = recording.calls[0]
        returned = [output for position, output in call.outputs.items() if position < call.returned]
        if error and len(returned) == call.returned:
            infos = [TensorInfo(tuple(output.shape), dtype_name(output)) for output in returned]
            if misfit := misfit_in(str(error), infos):
                # A replay compares elements, and would pass a patch that leaves the shape as it is.
                result.case = replace(result.case, misfit=misfit, self_contained=False)


def _summary(error: BaseException) -> str:
    """Without pytest's expansion of an assertion, which prints whole tensors."""
    lines = [line for line in str(error).strip().splitlines() if not line.startswith((" +", "assert "))]
    text = " ".join(" ".join(lines).split())[:_MESSAGE_LIMIT]
    return type(error).__name__ + f": {text}" * bool(text)


def _is_about_timing(error: BaseException) -> bool:
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    own = [line for line in lines if line[0].startswith(clocks.Measured.project)]
    return bool(own) and own[-1] == clocks.Measured.compared_at


class _Plugin:
    def __init__(self, suite: _Suite) -> None:
        self._suite = suite
        self._error: BaseException | None = None
        self._skipped: str | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        """Code at the top of a file runs now, and may call the operator or fail."""
        if not isinstance(collector, pytest.Module):
            yield
            return
        self._suite.begin(collector.nodeid)
        report = (yield).get_result()
        if report.failed:
            error = report.call.excinfo.value
            self._suite.end(collector.nodeid, error.__cause__ or error)
        elif report.skipped or self._suite.recorder.recording.calls:
            self._suite.end(collector.nodeid, None, _skip_reason(report))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self._suite.wants(item.nodeid)]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._error = self._skipped = None
        self._suite.begin(item.nodeid)
        yield
        self._suite.end(item.nodeid, self._error, self._skipped)
        if self._suite.stopped:
            item.session.shouldstop = "enough"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and self._error is None:
            self._error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
        self._skipped = _skip_reason(report) or self._skipped


def _skip_reason(report: Any) -> str | None:
    if not report.skipped:
        return None
    return report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else "expected to fail"


def _run_script(suite: _Suite, path: str) -> None:
    script = suite.job.context.project / path
    sys.argv[:] = [str(script)]
    sys.path.insert(0, str(script.parent))
    suite.begin(path)
    error = None
    try:
        runpy.run_path(str(script), run_name="__main__")
    except BaseException as raised:
        error = None if isinstance(raised, SystemExit) and not raised.code else raised
    suite.end(path, error)


def run(job: Job, send: Callable[[object], None]) -> None:
    project = job.context.project
    suite = _Suite(job, send)
    selection = job.context.selection
    spare = [f for f in selection.spare if suite.run.left_out or any(t.startswith(f.path) for t in selection.also)]
    files = [
        f for f in (*selection.files, *spare) if not suite.run.only or any(t.startswith(f.path) for t in suite.run.only)
    ]
    with suite.recorder:
        if modules := [file.path for file in files if not file.is_script]:
            options = [
                "-p",
                "no:cacheprovider",
                "-o",
                "addopts=",
                "--rootdir",
                str(project),
                "--continue-on-collection-errors",
            ]
            status = pytest.main(
                [*options, "-qq", "-s", "--tb=no", "-p", "no:faulthandler", *modules], [_Plugin(suite)]
            )
            if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
                sys.stdout.flush()
                last_words = job.output.read_text(errors="replace").strip().rpartition("\n")[2]
                send(TestResult(modules[0], "broken", f"pytest could not start: {last_words}"))
        for file in files:
            if file.is_script and suite.wants(file.path) and not suite.stopped:
                _run_script(suite, file.path)
