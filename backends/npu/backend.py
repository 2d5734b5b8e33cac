"""A real NPU as a backend. Nothing is traced there, so what a dry run of the source predicts stands in."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...core.case import Case
from ...core.chips import Machine, find_chip
from ...core.errors import NotChecked, ReasonKind
from ...core.finding import Finding
from ...core.kinds.run import DEVICE_EXCEPTION
from ...core.messages import Message, say, sentences
from ...core.operator import Operator, Sources
from ...core.trace import Hazard, Launch
from ...core.trial import Conditions, Outcome, TestResult, TestRun, Trial
from ...instrument.cpp.program import Program
from ...instrument.dryrun.prediction import Prediction
from ...projects.discovery import Selection
from ...projects.sources import read_sources
from ..runner.backend import WorkerBackend
from ..runner.client import Worker
from ..runner.device_errors import meaning, meaning_in
from ..runner.exits import cause_of_death
from ..runner.jobs import Job, Judging, OnDevice, receive_all
from ..runner.worker_process import environment
from ..runner.workspace import Workspace
from .build import DeviceBuilder, build_command
from .card import Card
from .host_edits import with_hooks

_VISIBLE_DEVICES = "ASCEND_RT_VISIBLE_DEVICES"


@dataclass(frozen=True)
class DeviceOptions:
    """What the command line says about the card and the build."""

    device: str
    build_command: str | None
    repeats: int  # how often a test or a trial must pass
    as_installed: bool = False  # nothing is built, and the tests use the installed package


def card_number(device: str) -> str:
    """Returns the machine's own number for the card that --device names.

    Only that card is made visible to the tests, so one that names npu:0 runs on it.
    """
    match = re.fullmatch(r"(?:npu:)?(\d+)|npu", device)
    if match is None:
        raise NotChecked(say("--device {device} is not an NPU. Give npu:N, such as npu:0.", device=device))
    number = int(match[1] or 0)
    if not os.environ.get(_VISIBLE_DEVICES):
        return str(number)
    visible = os.environ[_VISIBLE_DEVICES].split(",")
    if number >= len(visible):
        raise NotChecked(
            say(
                "--device {device}: {variable} makes only {visible} visible. Choose one of those.",
                device=device,
                variable=_VISIBLE_DEVICES,
                visible=len(visible),
            ),
            ReasonKind.ENVIRONMENT,
        )
    return visible[number]


class NpuBackend(WorkerBackend):
    """Runs one operator on a card, as the project's own script builds it."""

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
        """Looks at the card, and raises NotChecked if it cannot be used. Nothing is built yet."""
        command = None if options.as_installed else build_command(operator.project, options.build_command)
        variables = environment() | {_VISIBLE_DEVICES: card_number(options.device)}
        worker = Worker(workspace.children, workspace.scratch, variables)
        self.sources = read_sources(operator, with_shared_headers=True)
        self.chip = machine.chip
        self.thoroughness = say("run {times} times", times=options.repeats) if options.repeats > 1 else say("run once")
        self._machine = machine
        self._repeats = options.repeats
        self._builder: DeviceBuilder | None = None

        is_marked = command is not None and bool(Program(operator, self.sources, with_shared_headers=True).launches)
        settings = OnDevice(repeats=options.repeats, is_marked=is_marked, as_installed=options.as_installed)
        super().__init__(workspace, worker, operator, selection, judging, machine.seconds, settings)
        with workspace.progress.activity(say("Looking at {device}", device=options.device)):
            worker.attach(None)
            card = self._identify()
        self.device = {"name": card.name, "torch_npu": card.torch_npu}
        self.cores = card.vector_cores or self._cores_by_name(card.name)
        if card.is_emulated:
            self.where = say("on an emulated {device}", device=options.device)
        else:
            self.where = say("on {device} ({name})", device=options.device, name=card.name)
        if command:
            self._builder = DeviceBuilder(workspace, operator, command)

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        """Runs the tests several times, since a race may not show in each. A test that fails once has failed."""
        found = []
        for run, results in zip(runs, super().test(sources, runs), strict=True):
            repeats = 0 if run.corrupt or run.keep_case else self._repeats - 1
            for _ in range(repeats):
                if any(result.is_failure for result in results):
                    break
                (again,) = super().test(sources, [run])
                results = _with_failures_of(results, again)
            for result in results:
                result.message = sentences(result.message, meaning_in(result.error_text))
            found.append(results)
        return found

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]:
        """Replays the case. A trial that changes at most the number of cores also gets a predicted trace."""
        outcomes, program = super().replay(sources, case, trials), self._program(sources)
        for trial, outcome in zip(trials, outcomes, strict=True):
            outcome.reason = sentences(outcome.reason, meaning_in(outcome.error_text))
            is_plain = replace(trial.conditions, cores=None) == Conditions() and not trial.inputs
            if is_plain and trial.window is None and outcome.launches:
                self._add_prediction(outcome, program, case, cores=trial.conditions.cores or self.cores)
        return outcomes

    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]:
        """Returns a finding for each fault that the card has reported, on the line of the first launch."""
        program = self._program(sources)
        place = program.launches[0].call.node.location if program.launches else program.host_files[0].root.location
        faults = [hazard for launch in launches for hazard in launch.hazards if hazard.kind is DEVICE_EXCEPTION]
        distinct = {(fault.facts["code"] or fault.facts["text"]): fault for fault in faults}
        hint = say("The device does not say which line. The emulator does: run this without --backend npu.")
        return [
            Finding(DEVICE_EXCEPTION.finding, "error", place, _word_fault(fault), evidence=(hint,))
            for fault in distinct.values()
        ]

    def _program(self, sources: Sources) -> Program:
        return Program(self.operator, sources, with_shared_headers=True)

    def _identify(self) -> Card:
        job = replace(self._job(self.sources), module=f"{__package__}.worker.identify")
        (status,) = self._run([job])
        answer = cause_of_death(job, status) if status else next(receive_all(job.results))
        if not isinstance(answer, Card):
            raise NotChecked(
                say("No NPU can be used: {cause}. Without --backend npu, none is needed.", cause=answer),
                ReasonKind.ENVIRONMENT,
            )
        return answer

    def _cores_by_name(self, name: str) -> int:
        """Returns the vector cores of the chip of this name, or those of --soc if we do not know it."""
        try:
            return find_chip(name).vector_cores
        except NotChecked:
            return self._machine.chip.vector_cores

    def _libraries(self, sources: Sources) -> tuple[Path, ...]:
        if self._builder is None:
            return ()
        return self._builder.build(with_hooks(self._program(sources)))

    def _run(self, jobs: Sequence[Job]) -> list[int]:
        """Runs one job at a time: the card is shared with nobody, ourselves included."""
        statuses = [self._worker.run([job], partial(self._show_tally, [job]))[0] for job in jobs]
        for job, status in zip(jobs, statuses, strict=True):
            if status and b"Only a single TORCH_LIBRARY" in job.output.read_bytes():
                raise NotChecked(
                    say(
                        "The test loads another build of the operator beside the fresh one, and not through "
                        "torch.ops.load_library. Load it that way, or uninstall that package."
                    ),
                    ReasonKind.ENVIRONMENT,
                )
        return statuses

    def _shares(self, trials: Mapping[int, Trial], are_slow: bool) -> list[list[int]]:
        """Gives each number of cores a process. Starting one is slow, but host code may ask for that number once."""
        shares: dict[int | None, list[int]] = {}
        for index, trial in trials.items():
            shares.setdefault(trial.conditions.cores, []).append(index)
        return list(shares.values())

    def _add_prediction(self, outcome: Outcome, program: Program, case: Case, cores: int) -> None:
        """Fills in what a dry run says of the outcome's launches, and of who wrote its output."""
        auto_sync = self._machine.auto_sync
        if auto_sync is None:
            auto_sync = all(unit.auto_sync for unit in self.operator.kernels)
        for launch in outcome.launches:
            launch.auto_sync = auto_sync
        prediction = Prediction.of(program, cores, case.arguments, self.chip)
        if not prediction:
            return
        # It is believed only where it gets right the one thing that the device tells.
        if [launch.blocks for launch in prediction.run.launches] != [launch.blocks for launch in outcome.launches]:
            return
        prediction.describe(outcome.launches)
        if outcome.position is not None and outcome.actual is not None:
            outcome.predicted = prediction.writes(outcome.position, math.prod(outcome.actual.shape))


def _with_failures_of(results: list[TestResult], again: list[TestResult]) -> list[TestResult]:
    """Returns the results, with the failures of a second run in place of their tests' first results."""
    failures = {result.test: result for result in again if result.is_failure}
    merged = [failures.pop(result.test, result) for result in results]
    return [*merged, *failures.values()]


def _word_fault(fault: Hazard) -> Message:
    if fault.facts["code"]:
        return meaning(fault.facts["code"])
    return sentences(say("The device reports: {text}", text=fault.facts["text"]), meaning_in(fault.facts["text"]))
