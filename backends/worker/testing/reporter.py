"""Turns each test, as it ends, into a result for the command."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch

from ....core.case import OutputMismatch, TensorInfo
from ....core.errors import ReasonKind
from ....core.kinds.ordering import ENDLESS
from ....core.kinds.run import STALLED
from ....core.messages import Message, say
from ....core.silent_failures import CallStack
from ....core.trial import MOST_PRINTED, TestResult
from ....projects.discovery import is_preferred
from ...runner.jobs import Job, JobContext, Started
from ...runner.output import printed_text
from ..cases.tensors import dtype_name
from ..device import open_device
from ..numerics.repeatability import UNSTEADY_REFERENCE
from ..recording.case_saving import save_case
from ..recording.comparisons import install_hooks
from ..recording.record import RecordedCall, Recording
from ..recording.recorder import Recorder
from ..recording.reference_recipes import has_unsteady_reference
from ..size_limit import SizeLimit
from .clocks import MeasuredTime, watch_clocks
from .large_tests import describe_size
from .output_mismatch import mismatch_in
from .placeholders import Placeholders
from .seeds import Seeds
from .statuses import Classification, EndOfTest, announced_failure, classify


class _CaseRank(NamedTuple):
    """How a test's case compares with others as the one to debug. Less is better, and earlier fields weigh more."""

    has_not_failed: bool
    is_not_preferred: bool
    has_no_comparison: bool
    input_bytes: int


class Reporter:
    """The steps around a test that are the same under pytest and in a script."""

    def __init__(self, job: Job, send: Callable[[object], None]) -> None:
        """Opens the device, and sets up everything that watches the tests."""
        assert job.run is not None
        self.job = job
        self.run = job.run
        self.stopped = False  # no further test is to be run
        self._send = send
        self._device = open_device(job)
        self._seeds = Seeds(job.run.seed)
        self.recorder = Recorder(self._device, job.context, job.run, self._before_call)
        self._generated_files = _generated_files(job.context)
        self.placeholders = Placeholders(job.context)
        self.placeholders.install()
        self._test = ""
        self._printed_before = 0  # bytes, when that test began
        self._saved_cases = 0
        self._best_rank: _CaseRank | None = None
        SizeLimit.most_elements = job.context.most_elements
        watch_clocks(job.context.project)
        install_hooks(self.recorder.on_comparison)

    def wants(self, test: str) -> bool:
        """Tells whether this test belongs to the run."""
        if self.run.only:
            return test in self.run.only
        selection = self.job.context.selection
        if test in selection.also:
            return True
        if self.run.left_out:
            return not selection.asks_for(test)
        return selection.asks_for(test)

    def begin(self, test: str) -> None:
        """Announces a test, and starts its recording."""
        self._test = test
        self._send(Started(test))
        self._seeds.reset(test)
        self.recorder.begin(test)
        self._printed_before = self._printed_bytes()
        MeasuredTime.was_compared = False

    def not_run(self, test: str, why: Message, is_of_operator: bool, absent_module: str = "") -> None:
        """Sends the result of a test that never began."""
        self._send(TestResult(test, "broken", why, is_of_operator=is_of_operator, absent_module=absent_module))

    def end(self, test: str, ending: EndOfTest, is_of_operator: bool = True) -> None:
        """Judges the test that has ended, saves its case if that is needed, and sends its result."""
        recording = self.recorder.recording
        recording.settle()
        result = self._result_from(recording, test, is_of_operator)
        if MeasuredTime.was_compared and not result.failed_sites:
            ending.returned_false = False  # that may have been the verdict on a timing
        self._device.symbolize(result.launches)
        classify(result, recording, ending)
        with torch._C.DisableTorchFunction():
            result.checks_output = self._is_generated(test) and recording.compares_an_output
            describe_size(result, self.run, recording, ending.error)
            # What a test makes of an unfinished output means nothing, and its call would not replay.
            is_cut_short = result.reason_kind is ReasonKind.TOO_LARGE and bool(ending.error or recording.fault)
            if not (self.run.corrupt or self.run.is_inquiry or is_cut_short):
                self._add_our_judgement(result, recording)
                if (result.is_failure or result.overlooked_nan or self.run.keep_case) and recording.calls:
                    self._attach_case(result, recording, ending.error)
        self._send(result)
        # After an endless kernel, every later test would wait out the same limit.
        if recording.fault in (ENDLESS, STALLED) or not self._device.is_usable:
            self.stopped = True

    def _before_call(self) -> None:
        """Sends the call as a case, where the run expects it to end the process."""
        if self.run.saves_calls:
            only_call = Recording(harmful_call=self.recorder.recording.calls[0])
            path = self.job.folder / "call"
            case = save_case(self._test, passed=False, recording=only_call, context=self.job.context, path=path)
            self._send(Started(self._test, case))

    def _is_generated(self, test: str) -> bool:
        return test.startswith(self._generated_files)

    def _result_from(self, recording: Recording, test: str, is_of_operator: bool) -> TestResult:
        """Returns a result with the facts of the recording, before any judgement."""
        return TestResult(
            test=test,
            status="passed",
            launch_count=recording.launch_count,
            blocks=recording.blocks,
            loops=recording.loops,
            launches=recording.launches,
            inputs=list(recording.inputs),
            unlaunched=list(recording.unlaunched),
            remarks=[*self._device.remarks, *self.placeholders.remarks],
            vendor_operators=frozenset(self._device.take_vendor_operators()),
            is_redundant=recording.is_redundant,
            compared=recording.comparison is not None,
            is_of_operator=is_of_operator or bool(recording.calls),
            uncompared=recording.uncompared,
            failed_sites=recording.account.failed_sites,
            scene=self._device.scene_facts(),
            outputs=list(recording.outputs.values()),
            printed=self._printed_by_operator(recording) if self.run.is_for_the_verdict else "",
        )

    def _printed_by_operator(self, recording: Recording) -> str:
        text = self._read_output(recording.host_output[:MOST_PRINTED]) if recording.host_output else ""
        if text and not text.endswith("\n"):
            text += "\n"
        return (text + recording.kernel_output)[:MOST_PRINTED]

    def _read_output(self, span: range) -> str:
        with self.job.output.open("rb") as output:
            output.seek(span.start)
            return printed_text(output.read(len(span)))

    def _add_our_judgement(self, result: TestResult, recording: Recording) -> None:
        """Holds against the test what it saw and did not act on, and excuses a failure that proves nothing."""
        if result.status != "failed" and not self.run.lenient:
            self._hold_to_comparisons(result, recording)
        if result.status == "passed" and (asked := recording.missed_tolerance):
            message = say("it passes by its own tolerance, not by {tolerance}", tolerance=asked.description)
            Classification("failed", message).apply_to(result)
        if result.status == "passed" and (line := self._announced_failure(recording)):
            message = say("it prints {line} and asserts nothing of it", line=repr(line))
            Classification("broken", message).apply_to(result)
        result.overlooked_nan = result.status == "passed" and recording.overlooked_nan

        # A generated test looks at its reference by itself.
        comparison = recording.comparison
        is_users_failure = result.status == "failed" and not self._is_generated(result.test)
        if is_users_failure and comparison and comparison.failed and has_unsteady_reference(comparison):
            Classification("broken", UNSTEADY_REFERENCE).apply_to(result)
            result.silent_failures = []

    def _hold_to_comparisons(self, result: TestResult, recording: Recording) -> None:
        """Fails the test for a comparison that it is known to ignore, and lists those that have no ruling yet."""
        for failure in recording.account.silent_failures():
            ruling = self.recorder.rulings.get(failure.site)
            if ruling is None:
                result.silent_failures.append(failure)
            elif ruling == "ignored" and result.status != "failed":
                Classification("failed", _ignored_comparison(failure.site)).apply_to(result)

    def _announced_failure(self, recording: Recording) -> str | None:
        """Looks for a failure in what the test printed: the last resort, for a check of lists or plain numbers."""
        if not recording.calls or recording.account.silent_failures() or MeasuredTime.was_compared:
            return None
        return announced_failure(self._read_output(range(self._printed_before, self._printed_bytes())))

    def _printed_bytes(self) -> int:
        """Returns how many bytes the job has printed."""
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        return self.job.output.stat().st_size

    def _attach_case(self, result: TestResult, recording: Recording, error: BaseException | None) -> None:
        """Saves the test's case, unless a better one has been saved: only the best will be debugged."""
        last_call = recording.calls[0]
        rank = _CaseRank(
            has_not_failed=result.status != "failed",
            is_not_preferred=not is_preferred(result.test),
            has_no_comparison=recording.comparison is None,
            input_bytes=last_call.saved.input_bytes,
        )
        if self._best_rank is not None and rank >= self._best_rank:
            return
        self._best_rank = rank
        self._saved_cases += 1
        path = self.job.folder / f"case-{self._saved_cases}"
        result.case = save_case(result.test, result.status == "passed", recording, self.job.context, path)
        if error and (mismatch := _refused_output(last_call, error)):
            # A replay compares elements, and would pass a patch that leaves the shape as it is.
            result.case = replace(result.case, output_mismatch=mismatch, self_contained=False)


def _generated_files(context: JobContext) -> tuple[str, ...]:
    """Returns the test files of ours that fail whenever their comparison does."""
    return tuple(file.path for file in context.selection.files if file.fails_with_its_comparison)


def _ignored_comparison(site: CallStack) -> Message:
    if not site:
        return say("the comparison fails, though the test does not")
    file, line = site[0]
    return say("the comparison at {file}:{line} fails, though the test does not", file=file, line=line)


def _refused_output(call: RecordedCall, error: BaseException) -> OutputMismatch | None:
    """Returns the returned tensor whose shape or type the error is about, if there is one."""
    returned = [output for position, output in call.outputs.items() if position < call.returned]
    return mismatch_in(str(error), [TensorInfo(tuple(output.shape), dtype_name(output)) for output in returned])
