"""A real NPU as a backend. Nothing is traced there, so what the source's arithmetic foresees stands in."""

import contextlib
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.case import Case
from ...core.chips import Machine, find_chip
from ...core.errors import NotChecked
from ...core.finding import Finding
from ...core.messages import sentences
from ...core.operator import Operator, Sources
from ...core.trace import Launch
from ...core.trial import Conditions, Outcome, TestResult, TestRun, Trial
from ...instrument.cpp.program import Program
from ...instrument.dryrun.prediction import Prediction
from ...projects.discovery import Selection
from ...projects.sources import read_sources
from ..runner.backend import WorkerBackend
from ..runner.client import Worker, environment
from ..runner.device_errors import explained, meaning, meaning_in
from ..runner.exits import cause_of_death
from ..runner.jobs import Job, Judging, OnDevice, receive_all
from ..runner.workspace import Workspace
from .build import DeviceBuilder, build_command
from .host_edits import with_hooks

_VISIBLE = "ASCEND_RT_VISIBLE_DEVICES"


@dataclass(frozen=True)
class DeviceOptions:
    device: str
    build_command: str | None
    repeats: int
    as_installed: bool = False


def _card(device: str) -> str:
    """Only that card is made visible, so a test that names npu:0 runs on it."""
    if not (match := re.fullmatch(r"(?:npu:)?(\d+)|npu", device)):
        raise NotChecked(f"--device {device} is not an NPU. Give npu:N, such as npu:0.")
    number, visible = int(match[1] or 0), os.environ.get(_VISIBLE, "").split(",")
    if visible != [""] and number >= len(visible):
        raise NotChecked(f"--device {device}: {_VISIBLE} makes only {len(visible)} visible. Choose one of those.")
    return visible[number] if visible != [""] else str(number)


class NpuBackend(WorkerBackend):
    is_emulated = False
    device_class = f"{__package__}.worker.device:NpuDevice"

    def __init__(
        self,
        workspace: Workspace,
        operator: Operator,
        selection: Selection,
        machine: Machine,
        judging: Judging,
        options: DeviceOptions,
    ) -> None:
        command = None if options.as_installed else build_command(operator.project, options.build_command)
        worker = Worker(workspace.children, workspace.scratch, environment() | {_VISIBLE: _card(options.device)})
        self.sources, self._repeats, self._machine = read_sources(operator, True), options.repeats, machine
        self.chip = machine.chip
        self.thoroughness = f"run {options.repeats} times" if options.repeats > 1 else "run once"
        is_marked = command is not None and bool(Program(operator, self.sources, True).launches)
        settings = OnDevice(options.repeats, is_marked, options.as_installed)
        super().__init__(workspace, worker, operator, selection, judging, machine.seconds, settings)
        self._builder = None
        with workspace.progress.activity(f"Looking at {options.device}"):
            worker.attach(None)
            self.device, self.cores = self._identify()
        is_real = "emulator" not in self.device["torch_npu"]
        self.where = f"on {options.device} ({self.device['name']})" if is_real else f"on an emulated {options.device}"
        self._builder = DeviceBuilder(workspace, operator, command) if command else None

    def _identify(self) -> tuple[dict[str, str], int]:
        job = replace(self._job(self.sources), module=f"{__package__}.worker.identify")
        (status,) = self._run([job])
        answer = cause_of_death(job, status) if status else next(receive_all(job.results))
        if isinstance(answer, str):
            raise NotChecked(f"No NPU can be used: {answer.rstrip('.')}. Without --backend npu, none is needed.")
        device, cores = answer
        with contextlib.suppress(NotChecked):
            cores = cores or find_chip(device["name"]).vector_cores
        return device, cores or self._machine.chip.vector_cores

    def _libraries(self, sources: Sources) -> tuple[Path, ...]:
        return self._builder.build(with_hooks(Program(self.operator, sources, True))) if self._builder else ()

    def _run(self, jobs: Sequence[Job]) -> list[int]:
        """One at a time: the card is shared with nobody, ourselves included."""
        statuses = [self._worker.run([job])[0] for job in jobs]
        for job, status in zip(jobs, statuses, strict=True):
            if status and b"Only a single TORCH_LIBRARY" in job.output.read_bytes():
                raise NotChecked(
                    "The test loads another build of the operator beside the fresh one, and not through "
                    "torch.ops.load_library. Load it that way, or uninstall that package."
                )
        return statuses

    def _shares(self, trials: Mapping[int, Trial]) -> list[list[int]]:
        """Starting on a device is slow, but host code may ask for the number of cores only once."""
        shares: dict[int | None, list[int]] = {}
        for index, trial in trials.items():
            shares.setdefault(trial.conditions.cores, []).append(index)
        return list(shares.values())

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        """A test that fails in any of its runs has failed."""
        found = super().test(sources, runs)
        for run, results in zip(runs, found, strict=True):
            for _ in range(0 if run.corrupt or run.keep_case else self._repeats - 1):
                if any(result.is_failure for result in results):
                    break
                failed = {result.test: result for result in super().test(sources, [run])[0] if result.is_failure}
                results[:] = [failed.pop(result.test, result) for result in results] + list(failed.values())
            for result in results:
                result.message = sentences(result.message, meaning_in(result.error_text))
        return found

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]:
        outcomes, program = super().replay(sources, case, trials), Program(self.operator, sources, True)
        for trial, outcome in zip(trials, outcomes, strict=True):
            outcome.reason = sentences(outcome.reason, meaning_in(outcome.error_text))
            is_plain = replace(trial.conditions, cores=None) == Conditions() and not trial.inputs
            if is_plain and trial.window is None and outcome.launches:
                self._foresee(program, case, trial.conditions.cores or self.cores, outcome)
        return outcomes

    def _foresee(self, program: Program, case: Case, cores: int, outcome: Outcome) -> None:
        automatic = all(unit.auto_sync for unit in self.operator.kernels)
        for launch in outcome.launches:
            launch.auto_sync = automatic if self._machine.auto_sync is None else self._machine.auto_sync
        prediction = Prediction.of(program, cores, case.arguments, self.chip)
        # It is believed only where it gets the one thing right that the device tells.
        if prediction and [x.blocks for x in prediction.run.launches] == [x.blocks for x in outcome.launches]:
            prediction.describe(outcome.launches)
            if outcome.position is not None and outcome.actual is not None:
                outcome.predicted = prediction.writes(outcome.position, math.prod(outcome.actual.shape))

    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]:
        program = Program(self.operator, sources, True)
        place = program.launches[0].call.node.location if program.launches else program.host_files[0].root.location
        messages = [
            meaning(facts["code"]) if facts["code"] else explained(f"The device reports: {facts['text']}")
            for launch in launches
            for facts in (hazard.facts for hazard in launch.hazards if hazard.kind == "device-fault")
        ]
        hint = ("The device does not say which line. The emulator does: run this without --backend npu.",)
        return [Finding("device-fault", "error", place, message, hint) for message in dict.fromkeys(messages)]
