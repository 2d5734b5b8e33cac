"""Turns each test, as it ends, into a result for the command."""

import sys
from collections.abc import Callable
from dataclasses import replace

import torch

from ....core.case import TensorInfo
from ....core.trial import TestResult
from ....projects.discovery import CAPTURED_TEST, is_preferred
from ...runner.jobs import Job, Started
from ..cases.tensors import dtype_name
from ..cost import Cost
from ..device import open_device
from ..numerics.repeatability import RACY
from ..recording.case_saving import save_case
from ..recording.comparisons import install_hooks
from ..recording.record import Recording
from ..recording.recorder import Recorder
from ..recording.reference_recipes import is_unsteady
from . import clocks
from .classifying import EndOfTest, announced_failure, classify
from .output_mismatch import mismatch_in
from .seeds import Seeds


class Reporter:
    """The steps common to pytest's tests and scripts."""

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
        self._saved = self._printed_before = 0
        Cost.most_elements = job.context.most_elements
        clocks.install(job.context.project)
        install_hooks(self.recorder.notice_comparison)

    def wants(self, test: str) -> bool:
        if self.run.only:
            return test in self.run.only
        selection = self.job.context.selection
        return selection.asks_for(test) != self.run.left_out or test in selection.also

    def begin(self, test: str) -> None:
        self._test = test
        self._send(Started(test))
        self._seeds.reset(test)
        self.recorder.begin(test)
        self._printed_before = self._printed()
        clocks.Measured.was_compared = False

    def _before_call(self) -> None:
        if self.run.saves_calls:
            alone = Recording(harmful_call=self.recorder.recording.calls[0])
            self._send(
                Started(self._test, save_case(self._test, False, alone, self.job.context, self.job.folder / "call"))
            )

    def not_run(self, test: str, why: str, is_of_operator: bool) -> None:
        self._send(TestResult(test, "broken", why, is_of_operator=is_of_operator))

    def end(self, test: str, ending: EndOfTest, is_of_operator: bool = True) -> None:
        recording = self.recorder.recording
        recording.settle()
        result = TestResult(
            test, "passed", "", recording.launch_count, recording.blocks, recording.loops, recording.launches
        )
        result.inputs, result.is_redundant = list(recording.inputs), recording.is_redundant
        result.remarks, result.unlaunched = list(self._device.remarks), list(recording.unlaunched)
        result.is_of_operator = is_of_operator or bool(recording.calls)
        result.compared, result.uncompared = recording.comparison is not None, recording.uncompared
        result.failed_sites = recording.account.failed_sites
        # A false result may be that of a timing.
        ending.returned_false &= not clocks.Measured.was_compared or bool(result.failed_sites)
        classify(result, recording, ending)
        self._device.symbolize(result.launches)
        with torch._C.DisableTorchFunction():
            result.checks_output = test.startswith(self._made) and recording.compares_an_output
            if not (self.run.corrupt or self.run.is_inquiry):
                self._judge(result, recording)
                if (result.is_failure or result.overlooked_nan or self.run.keep_case) and recording.calls:
                    self._attach_case(result, recording, ending.error)
        self._send(result)
        # Every later test would wait out the same limit.
        self.stopped |= recording.fault == "endless" or not self._device.is_usable

    def _judge(self, result: TestResult, recording: Recording) -> None:
        """Adds what the test saw and did not act on."""
        if result.status != "failed" and not self.run.lenient:
            self._hold_to_comparisons(result, recording)
        if result.status == "passed" and (asked := recording.missed_tolerance):
            result.status, result.message = "failed", f"it passes by its own tolerance, not by {asked}"
        if result.status == "passed" and (line := self._announced_failure(recording)):
            result.status, result.message = "broken", f"it prints {line!r} and asserts nothing of it"
        result.overlooked_nan = result.status == "passed" and recording.overlooked_nan
        comparison, is_ours = recording.comparison, result.test.startswith(self._made)
        if result.status == "failed" and comparison and comparison.failed and not is_ours and is_unsteady(comparison):
            result.status, result.message, result.silent_failures = "broken", RACY, []

    def _hold_to_comparisons(self, result: TestResult, recording: Recording) -> None:
        for doubt in recording.account.silent_failures():
            ruling = self.recorder.rulings.get(doubt.site)
            if ruling is None:
                result.silent_failures.append(doubt)
            elif ruling == "ignored" and result.status != "failed":
                place = f" at {doubt.site[0][0]}:{doubt.site[0][1]}" if doubt.site else ""
                result.status, result.message = "failed", f"the comparison{place} fails, though the test does not"

    def _announced_failure(self, recording: Recording) -> str | None:
        """The last resort, for a check of lists or numbers that was not seen."""
        if not recording.calls or recording.account.silent_failures() or clocks.Measured.was_compared:
            return None
        length = self._printed() - self._printed_before
        with self.job.output.open("rb") as output:
            output.seek(self._printed_before)
            return announced_failure(output.read(length).decode(errors="replace"))

    def _printed(self) -> int:
        """Returns how many bytes the job has printed."""
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        return self.job.output.stat().st_size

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
            if mismatch := mismatch_in(str(error), infos):
                # A replay compares elements, and would pass a patch that leaves the shape as it is.
                result.case = replace(result.case, output_mismatch=mismatch, self_contained=False)
