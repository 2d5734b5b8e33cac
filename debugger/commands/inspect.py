"""`inspect`: the values at one line, in the failing case."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from ...core.case import Case
from ...core.cores import block_index
from ...core.errors import BuildError, NotChecked, ReasonKind
from ...core.finding import Location
from ...core.inspection import HOST, Inspect, Inspection
from ...core.kinds.ordering import RACES
from ...core.messages import Message, first_line, listed, say, say_count, sentences
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, Trial
from ...instrument.cpp.program import Program
from ...instrument.rewrite import snapshots
from ...instrument.rewrite.snapshots import Spot
from ..files.arrays import save_values
from ..report.model import Report
from ..report.values import Value, ranges_of
from ..target.command_lines import next_step
from ..target.lines import line_named
from ..target.testing import with_captured_case
from ..target.verdict import Verdict
from .request import RequestContext, TargetRequest
from .studying import case_to_study

LARGEST_INDEX = 2**31 - 1  # of a core or a visit
_MOST_NAMES = 40  # that an error lists
_MOST_CORE_RANGES = 4


@dataclass(frozen=True, kw_only=True)
class InspectRequest(TargetRequest[Report]):
    """Runs the failing case, or else the largest, with snapshots at one line of a scratch copy."""

    at: str  # FILE:LINE
    show: tuple[str, ...] = ()  # by default, the variables on the line
    core: int | None = None
    visit: int = 0
    save: Path | None = None  # a folder, or for one value a .npy file

    studies_a_failure: ClassVar[bool] = True

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        target, _ = with_captured_case(self.target)
        with context.opened(target) as (backend, run_tests):
            program = Program(backend.operator, backend.sources, with_shared_headers=True)
            line = line_named(self.at, backend.sources)
            spot = snapshots.spot_at(program, line)
            if all(file.path != line.file for file in (*program.kernel_files, *program.host_files)):
                raise NotChecked(
                    say("{file} is not the operator's own code. Choose the line that calls it.", file=line.file)
                )
            if spot is None:
                raise NotChecked(say("{place} lies in no function. Choose a line that runs.", place=line))
            names = self._names(program, spot, line)
            case = _case_to_inspect(backend, run_tests, report)
            with context.progress.activity(say("Reading the values at {place}", place=line.short)):
                names = self._that_compile(backend, program, spot, line, names)
                outcome = self._run(backend, snapshots.with_snapshots(backend.sources, spot, names), case)
        assert outcome.inspection is not None
        self._require_the_visit(outcome, outcome.inspection, line, case)
        self._enter(report, outcome.inspection, line, names, case)
        if not report.values:
            raise NotChecked(sentences(self._why_no_values(line), _in_scope(program, spot)))
        if self.save:
            save_values(self.save, report)
        return report

    def _names(self, program: Program, spot: Spot, line: Location) -> list[str]:
        for name in self.show:
            if not snapshots.is_showable(name):
                raise NotChecked(
                    say(
                        "--show {name}: give a name, with any fields, subscripts and getters after it, "
                        "such as `x`, `tiling.rows` or `x[64]`.",
                        name=name,
                    )
                )
            root = re.split(r"\W", name)[0]
            if not any(re.search(rf"\b{root}\b".encode(), data) for data in program.sources.values()):
                raise _unknown(program, spot, line, name)
        names = self.show or snapshots.names_on_the_line(program, spot)
        if not names:
            names = [name for name in snapshots.names_in_scope(program, spot) if _is_local(program, spot, name)]
        return list(dict.fromkeys(field for name in names for field in snapshots.with_fields(program, spot, name)))

    def _that_compile(
        self, backend: Backend, program: Program, spot: Spot, line: Location, names: list[str]
    ) -> list[str]:
        """Returns the expressions that mean something there. Only the compiler knows, as macros declare some."""

        def compiling(some: list[str]) -> list[str]:
            if not some or _build_error(backend, spot, some) is None:
                return some
            if len(some) > 1:
                return compiling(some[: len(some) // 2]) + compiling(some[len(some) // 2 :])
            if error := _build_error(backend, spot, []):
                raise NotChecked(
                    say("No values can be read at {place}: {why}", place=line, why=first_line(error.message)),
                    ReasonKind.EMULATOR_GAP,
                )
            if some[0] in self.show:
                raise _unknown(program, spot, line, some[0])
            return []

        return compiling(names)

    def _run(self, backend: Backend, sources: Sources, case: Case) -> Outcome:
        """Returns the first outcome that has values. Host code that crashes is stopped right after the line."""
        request = Inspect(self.core, self.visit)
        (outcome,) = backend.replay(sources, case, [Trial(inspect=request)])
        if outcome.inspection is None:
            (stopped,) = backend.replay(sources, case, [Trial(inspect=replace(request, ends_the_call=True))])
            if stopped.inspection is None:
                raise NotChecked(
                    say("The call ends before it has given these values: {why}", why=outcome.reason),
                    ReasonKind.TEST_ERROR,
                )
            return stopped
        return outcome

    def _require_the_visit(self, outcome: Outcome, seen: Inspection, line: Location, case: Case) -> None:
        if not seen.visits:
            never = say("{place} never ran in {test}.", place=line, test=case.test)
            if stop := next((hazard for hazard in outcome.hazards if hazard.fatal), None):
                where = stop.site.location or say("an unknown line")
                why = say("The kernel stops at {place} ({kind}).", place=where, kind=stop.kind.finding.name)
                raise NotChecked(sentences(never, why))
            raise NotChecked(sentences(never, say("--test chooses another case.")))
        counts = [count for core, count in seen.visits.items() if self.core is None or self._is_aimed_at(core)]
        if not counts:
            raise NotChecked(
                say(
                    "Core {core} never came to {place}. These did: {cores}.",
                    core=self.core,
                    place=line,
                    cores=_cores_in(seen),
                )
            )
        if self.visit >= max(counts):
            raise NotChecked(
                say(
                    "There is no visit {visit} of {place}. Visits count from 0, and the last is {last}.",
                    visit=self.visit,
                    place=line,
                    last=max(counts) - 1,
                )
            )

    def _is_aimed_at(self, core: int) -> bool:
        return core == HOST or block_index(core) == self.core

    def _enter(self, report: Report, seen: Inspection, line: Location, names: list[str], case: Case) -> None:
        """Enters the values, with what must be known to read them, and where else to look."""
        report.values = [Value(line, names[one.number], one, seen.visits[one.core]) for one in seen.snapshots]
        if not report.values:
            return
        for name in (names[number] for number in sorted(seen.unshowable) if names[number] in self.show):
            report.notes.append(say("`{name}` is no number, tensor or register, and is left out.", name=name))
        if any(one.is_early for one in seen.snapshots):
            report.notes.append(say("Instructions before the line were still waiting, and have yet to take effect."))
        if any(finding.severity == "error" and finding.kind in RACES for finding in report.findings):
            report.notes.append(say("These are the values in program order, where a race does no harm."))
        if HOST not in seen.visits:
            cores = _cores_in(seen)
            report.notes.append(
                say_count("Only core {cores} comes here.", "Cores {cores} come here.", len(seen.visits), cores=cores)
            )
        report.failing_case, report.findings = (case if report.status == "fail" else None), []
        report.inspected_test = case.test
        if seen.first_wrong and all((one.core, one.visit) != seen.first_wrong for one in seen.snapshots):
            core, visit = seen.first_wrong
            words = ["--at", self.at, *(word for name in self.show for word in ("--show", name))]
            words += ["--core", str(block_index(core)), "--visit", str(visit)]
            reason = say("Look at the visit that works on the first wrong element")
            report.next_steps = [next_step(reason, self.target, "inspect", str(report.operator), *words)]

    def _why_no_values(self, line: Location) -> Message:
        if self.show:
            names = listed(f"`{name}`" for name in self.show)
            return say("{names}: no number, tensor or register at {place}.", names=names, place=line)
        return say("{place} has no number, tensor or register. Name one with --show.", place=line)


def _case_to_inspect(backend: Backend, run_tests: Callable[[], Verdict], report: Report) -> Case:
    """Runs the tests. Values can be read even where they give no verdict, as long as one of them calls the operator."""
    try:
        verdict = run_tests()
    except NotChecked as error:
        if not any(result.launch_count for result in report.results):
            raise
        report.mark_done(say("no verdict: {why}", why=first_line(error.message)))
        verdict = Verdict([result for result in report.results if result.launch_count], [])
    return case_to_study(backend, verdict)


def _build_error(backend: Backend, spot: Spot, names: list[str]) -> BuildError | None:
    try:
        backend.build(snapshots.with_snapshots(backend.sources, spot, names))
    except BuildError as error:
        return error
    return None


def _is_local(program: Program, spot: Spot, name: str) -> bool:
    variable = program.visible(name, spot.marker)
    return variable is not None and variable.scope is not None


def _unknown(program: Program, spot: Spot, line: Location, name: str) -> NotChecked:
    return NotChecked(
        sentences(say("`{name}` means nothing at {place}.", name=name, place=line), _in_scope(program, spot))
    )


def _in_scope(program: Program, spot: Spot) -> Message:
    names = snapshots.names_in_scope(program, spot)
    if not names:
        return say("No variable is in scope there.")
    shown = [*names[:_MOST_NAMES], "..."] if len(names) > _MOST_NAMES else names
    return say("In scope: {names}.", names=listed(shown))


def _cores_in(seen: Inspection) -> Message:
    indices = [block_index(core) for core in seen.visits]
    came = np.zeros(max(indices) + 1, dtype=bool)
    came[indices] = True
    ranges = [str(first) if first == last else f"{first}-{last}" for first, last in ranges_of(came)]
    return listed([*ranges[:_MOST_CORE_RANGES], "..."] if len(ranges) > _MOST_CORE_RANGES else ranges)
