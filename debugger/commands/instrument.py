"""`instrument`: puts the probes into the user's kernel, takes them out, or reads what they printed."""

from dataclasses import dataclass
from pathlib import Path

from ...core.errors import NotChecked
from ...core.messages import Message, listed, say
from ...core.operator import Operator, Sources
from ...instrument.cpp.program import Program
from ...instrument.probes import MACRO
from ...instrument.probes.insertion import Aim, insert_probes, remove_probes
from ...instrument.probes.plan import plan_probes
from ...phases.analysis.files.text import decoded
from ...phases.localization.localize import localize_from_log
from ...projects.sources import read_sources
from ..files.sources import change_sources, changed_files, refuse_read_only
from ..report.model import Report
from ..target.command_lines import next_step
from ..target.lookup import find_operator
from ..target.options import Target
from .request import RequestContext, TargetRequest


@dataclass(frozen=True, kw_only=True)
class InsertProbesRequest(TargetRequest[Report]):
    """Writes probes for one core and tile into the kernel, in place of any that it has."""

    core: int = 0
    tile: int = 0
    dry_run: bool = False

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        operator = _read_operator(self.target, report)
        probed = self._probed(operator, report.sources)
        report.mark_done(self._summary(changed_files(report.sources, probed)))
        _show_or_write(operator, report, probed, self.dry_run)
        if not self.dry_run:
            reading = say("Build the kernel with -D{macro}, save the test's output, and read it", macro=MACRO)
            report.next_steps = [
                next_step(reading, self.target, "instrument", operator.name, "--log", "FILE"),
                next_step(say("Take the probes out"), self.target, "instrument", operator.name, "--remove"),
            ]
        return report

    def _probed(self, operator: Operator, sources: Sources) -> Sources:
        if operator.has_embedded_sources:
            raise NotChecked(
                say("Probes cannot be left in the strings of {file}. `debug` runs them on a copy.", file=operator.place)
            )
        program = Program(operator, remove_probes(sources))
        probes = plan_probes(program)
        if not probes:
            raise NotChecked(
                say(
                    "The kernel in {place} has no copy, vector call or store that a probe could follow.",
                    place=operator.place,
                )
            )
        return insert_probes(program, probes, Aim(self.core, self.tile))

    def _summary(self, changed: list[str]) -> Message:
        if not changed:
            return say("the probes were already there")
        core, tile, files = self.core, self.tile, listed(changed)
        if self.dry_run:
            return say("would put probes for core {core}, tile {tile} into {files}", core=core, tile=tile, files=files)
        return say("put probes for core {core}, tile {tile} into {files}", core=core, tile=tile, files=files)


@dataclass(frozen=True, kw_only=True)
class RemoveProbesRequest(TargetRequest[Report]):
    """Takes the probes out of the kernel, which restores every byte."""

    dry_run: bool = False

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        operator = _read_operator(self.target, report)
        bare = remove_probes(report.sources)
        changed = changed_files(report.sources, bare)
        if not changed:
            report.mark_done(say("there were no probes"))
        elif self.dry_run:
            report.mark_done(say("would remove the probes from {files}", files=listed(changed)))
        else:
            report.mark_done(say("removed the probes from {files}", files=listed(changed)))
        _show_or_write(operator, report, bare, self.dry_run)
        return report


@dataclass(frozen=True)
class ReadProbesRequest(TargetRequest[Report]):
    """Checks each step of the kernel by what the probes printed."""

    log: Path

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        operator = _read_operator(self.target, report)
        try:
            printed = decoded(self.log.read_bytes())
        except OSError as error:
            raise NotChecked(say("Cannot read the log {file}: {cause}.", file=self.log, cause=error.strerror)) from None
        bare = Program(operator, remove_probes(report.sources))
        found = localize_from_log(Program(operator, report.sources), bare, printed, self.log.name)
        report.mark_done(found.summary)
        report.probes = found.probes
        if found.rounding:
            report.findings = [found.rounding]
        return report


def _read_operator(target: Target, report: Report) -> Operator:
    """Finds the operator, and enters it in the report with its sources."""
    operator = find_operator(target)
    report.sources = read_sources(operator)
    report.operator, report.backend, report.project = operator.name, None, operator.project
    return operator


def _show_or_write(operator: Operator, report: Report, sources: Sources, dry_run: bool) -> None:
    if not dry_run:
        refuse_read_only(operator.project, report.sources, sources)
        change_sources(operator.project, report.sources, sources)
    elif changed_files(report.sources, sources):
        report.patched = sources
