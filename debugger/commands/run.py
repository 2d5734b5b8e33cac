"""`run`: any command, with the emulator as its NPU."""

import contextlib
import json
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ...backends.cpu.backend import open_runtime
from ...backends.cpu.build.builder import Builder
from ...backends.cpu.hazards import explain_hazards
from ...backends.cpu.kernel_service import KernelService
from ...backends.cpu.launcher import command_environment, setup_text
from ...backends.cpu.reports import Symbolizer, read_launch
from ...backends.cpu.runtime import Runtime
from ...backends.runner.scratch import python_roots
from ...core.chips import DEFAULT_CHIP, PLAIN_950, find_chip
from ...core.errors import NotChecked
from ...core.messages import first_line, say
from ...core.operator import Operator, Sources
from ...core.progress import Progress
from ...core.trace import Launch
from ...core.trial import Schedule
from ...instrument.cpp.program import Program
from ...projects.chips import needs_950
from ...projects.project import Project
from ..report.model import EXIT_STATUSES, Status
from ..report.words import word
from ..target.lookup import open_project
from .request import RequestContext, TargetRequest

_SIGNALLED = 128  # a shell gives this plus the signal's number for a command that a signal ended


@dataclass(frozen=True)
class RunRequest(TargetRequest[int]):
    """Runs a command in the user's own tree, and answers with an exit status. Findings go out as notes.

    The status is the command's own or, if that is 0, the one that its launches call for.
    """

    command: tuple[str, ...]
    names: tuple[str, ...] = ()  # the operators to build; by default, all that do build
    seed: int = 1  # picks the schedule; 0 is program order

    def perform(self, context: RequestContext) -> int:
        if shutil.which(self.command[0]) is None:
            raise NotChecked(say("{program}: command not found.", program=self.command[0]))
        operators = self._operators()
        with open_runtime(context.progress) as runtime:
            reports = runtime.scratch / "reports"
            reports.mkdir()
            if not self.names:
                operators = [operator for operator in operators if self._builds(runtime, operator)]
            if not operators:
                return self._run_command(runtime, reports, [], [], ticket="")
            builder = Builder(runtime, operators, find_chip(operators[0].soc))
            libraries = builder.build(builder.sources)
            with contextlib.closing(KernelService()) as service:
                ticket = service.ticket(builder, builder.sources)
                status = self._run_command(runtime, reports, operators, [libraries.kernels, libraries.host], ticket)
            launches = [read_launch(raw) for path in reports.glob("*.json") for raw in json.loads(path.read_bytes())]
            Symbolizer(builder.sources).symbolize(launches)
            _note_findings(operators, builder.sources, launches, context.progress)
        return status or EXIT_STATUSES[_status_of(launches)]

    def _operators(self) -> list[Operator]:
        """Returns the operators to load. Outside a project there is still the device, with torch's own operators."""
        try:
            project = open_project(self.target)
            operators = self._named_in(project)
            if self.target.soc is None and all(needs_950(project.tree, operator) for operator in operators):
                operators = self._named_in(open_project(replace(self.target, soc=PLAIN_950)))
        except NotChecked:
            if self.target.project or self.names:
                raise
            return []
        return [operator for operator in operators if not operator.is_program]

    def _named_in(self, project: Project) -> list[Operator]:
        return [project.operator(name) for name in self.names] or project.operators

    def _builds(self, runtime: Runtime, operator: Operator) -> bool:
        """Tells whether an operator builds by itself, and notes why if it does not."""
        try:
            builder = Builder(runtime, [operator], find_chip(operator.soc))
            builder.build(builder.sources)
        except NotChecked as error:
            why = first_line(error.message)
            runtime.progress.note(say("{operator} is left out: {why}", operator=operator.name, why=why))
            return False
        return True

    def _run_command(
        self, runtime: Runtime, reports: Path, operators: list[Operator], libraries: list[Path], ticket: str
    ) -> int:
        """Returns the command's exit status. Each of its processes leaves its launches in the folder `reports`."""
        schedule = Schedule("random", self.seed, overtake=True, cache=True) if self.seed else Schedule()
        setup = setup_text(
            runtime,
            self.target.machine(operators[0].soc if operators else self.target.soc or DEFAULT_CHIP),
            schedule,
            libraries=[str(library) for library in libraries],
            replaced=list(operators[0].libraries) if operators else [],
            reports=str(reports),
            ticket=ticket,
        )
        packages = python_roots(operators[0].project)[:-1] if operators else []
        environment = command_environment(setup, *map(str, packages))
        # It stays in our process group, so that it can use the terminal.
        with subprocess.Popen(self.command, env=environment) as process:
            try:
                with runtime.progress.on_cancel(process.kill):
                    status = process.wait()
            finally:
                process.kill()
        return status if status >= 0 else _SIGNALLED - status


def _note_findings(operators: list[Operator], sources: Sources, launches: list[Launch], progress: Progress) -> None:
    by_operator: dict[Operator, list[Launch]] = defaultdict(list)
    for launch in launches:
        by_operator[_owner(launch, operators)].append(launch)
    for operator, own_launches in by_operator.items():
        for finding in explain_hazards(Program(operator, sources), own_launches):
            if finding.severity != "note":
                place, severity = finding.location, word(finding.severity)
                progress.note(say("{place}: {severity}: {what}", place=place, severity=severity, what=finding.message))
        if any(hazard.is_race for launch in own_launches for hazard in launch.hazards):
            progress.note(
                say(
                    "{operator} has unordered accesses; `ascend-precision verify {operator}` shows if they matter.",
                    operator=operator.name,
                )
            )


def _owner(launch: Launch, operators: list[Operator]) -> Operator:
    """Returns the operator whose code a launch ran, or the first if that cannot be told."""
    files = {frame.file for site in launch.sites for frame in site.frames}
    return next((operator for operator in operators if any(map(operator.owns, files))), operators[0])


def _status_of(launches: list[Launch]) -> Status:
    hazards = [hazard for launch in launches for hazard in launch.hazards]
    if any(hazard.is_error for hazard in hazards):
        return "fail"
    if any(hazard.kind.is_gap for hazard in hazards):
        return "not-checked"
    return "pass"
