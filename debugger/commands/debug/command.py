"""The request for `debug`, and what becomes of its patch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from ....backends.runner.capture import Capture
from ....core.errors import NotChecked, ReasonKind
from ....core.kinds.host import OUTPUT_SHAPE, OUTPUT_TYPE
from ....core.messages import listed, say
from ....core.trial import Backend
from ....instrument.cpp.program import Program
from ....instrument.rewrite.snapshots import spot_at
from ....phases.repair.proof.checks import Criterion
from ...files.applying import apply_patch
from ...report.model import NextStep, Report
from ...target.command_lines import next_step
from ...target.lookup import find_operator
from ...target.options import Target
from ...target.testing import with_captured_case
from ...target.verdict import guard_left_out_tests
from ..request import RequestContext, TargetRequest
from ..suggestions import steps_without_a_verdict, stress_steps
from .captured import hold_against_device
from .rounds import Rounds
from .saving import patch_path, save_run
from .surroundings import ProjectSurroundings

# For each round. A trial takes milliseconds on the emulator, and a whole build on a device.
_SEARCH_SECONDS = {"cpu": 60.0, "npu": 1800.0}


@dataclass(frozen=True, kw_only=True)
class DebugOptions:
    """The options that only `debug` has."""

    apply: bool = False
    all_phases: bool = False
    search_seconds: float | None = None

    def words(self) -> list[str]:
        """Returns them as a command line gives them."""
        words = []
        if self.apply:
            words.append("--apply")
        if self.all_phases:
            words.append("--all-phases")
        if self.search_seconds:
            words.append(f"--search-seconds={self.search_seconds}")
        return words


@dataclass(frozen=True)
class DebugRequest(TargetRequest[Report]):
    """Names the line at fault, offers a patch, and saves the reports in the project."""

    options: DebugOptions = field(default_factory=DebugOptions)

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        target, captured = with_captured_case(self.target)
        operator = find_operator(target)
        try:
            backend = self._investigate(context, target, captured)
            settle_patch(report, target, backend, self.options.apply)
        except NotChecked as error:
            report.give_up(error)  # here, so that the saved reports say so and replace those of the last run
            report.next_steps = report.next_steps or steps_without_a_verdict(report, target)
        save_run(operator.project, report)
        return report

    def _investigate(self, context: RequestContext, target: Target, captured: Capture | None) -> Backend:
        """Runs the tests and the rounds. Returns the backend, which is closed by then."""
        report, progress = context.report, context.progress
        with context.opened(target) as (backend, run_tests):
            rounds = Rounds(
                backend=backend,
                report=report,
                progress=progress,
                surroundings=ProjectSurroundings(backend, target, progress),
                all_phases=self.options.all_phases,
                search_seconds=self.options.search_seconds or _SEARCH_SECONDS[target.backend],
            )
            rounds.prepare()
            verdict = run_tests()
            if captured and not hold_against_device(report, backend, verdict, captured):
                return backend
            rounds.announce(verdict)
            if target.test and verdict.failing:
                guard_left_out_tests(backend, verdict, report, progress)
            rounds.run(verdict)
        return backend


def settle_patch(report: Report, target: Target, backend: Backend, apply: bool) -> None:
    """Writes the patch if that was asked for and is safe, and names the user's next step."""
    name = backend.operator.name
    if report.patched is None:
        report.next_steps = report.next_steps or _steps_without_a_patch(report, target, backend)
    elif not _may_be_written(report):
        if apply:
            _note_why_not_applied(report, backend.operator.is_program)
        patch = os.path.relpath(backend.operator.project / patch_path(report))
        reading = NextStep(("cat", patch), say("Read the patch before using it"))
        report.next_steps = [reading, *_steps_without_a_patch(report, target, backend)]
    elif not apply:
        report.next_steps = [next_step(say("Apply the patch"), target, "debug", name, "--apply")]
    else:
        changed = apply_patch(backend.operator, report.sources, report.patched)
        report.status, report.applied = "fixed", True
        report.summary = say("patched {files}; it now passes {where}", files=listed(changed), where=backend.where)
        if backend.is_emulated:
            rebuild = say("Rebuild, and run the test on a device: nothing here has run on an NPU.")
        else:
            rebuild = say("Rebuild and install your package.")
        report.notes.insert(0, rebuild)
        report.next_steps = [*stress_steps(target, backend), next_step(say("Take it back"), target, "undo", name)]
        _require_a_full_test(report, changed)


def _require_a_full_test(report: Report, changed: Sequence[str]) -> None:
    """Withdraws "fixed" where `verify` would give no verdict on the patched operator."""
    for check in report.checks:
        if check.criterion is Criterion.FULL_TEST and check.passed is None:
            reason = say("Patched {files}. Of the tests, {results}", files=listed(changed), results=check.detail)
            report.give_up(NotChecked(reason, ReasonKind.NO_TEST))


def _may_be_written(report: Report) -> bool:
    # Thousands of edits were tried, so one that only the existing tests have judged may fit them by chance.
    if report.verification == "existing-tests-only":
        return not report.is_by_trial
    return report.verification == "verified"


def _note_why_not_applied(report: Report, is_program: bool) -> None:
    if report.verification == "existing-tests-only" and is_program:
        note = say(
            "The patch was not applied: it was found by trial, and a program cannot be tried on other shapes. "
            "If it is right, apply it with `patch -p1`."
        )
    elif report.verification == "existing-tests-only":
        note = say(
            "The patch was not applied: it was found by trial, and only the existing tests could judge it. "
            "With --reference it can be verified."
        )
    else:
        note = say("The patch was not applied, because it is not verified.")
    report.notes.append(note)


def _steps_without_a_patch(report: Report, target: Target, backend: Backend) -> list[NextStep]:
    name = backend.operator.name
    if report.status != "fail":
        return stress_steps(target, backend)
    if not report.findings:
        return []
    cause = report.findings[0]
    if cause.kind in (OUTPUT_SHAPE, OUTPUT_TYPE):
        return [next_step(say("Make the output and the test agree, then"), target, "debug", name)]
    if not backend.is_emulated:
        return [next_step(say("Look at the values yourself"), target, "instrument", name)]
    program = Program(backend.operator, backend.sources, with_shared_headers=True)
    lines = [cause.location, *(entry.location for entry in cause.related)]
    line = next((line for line in lines if spot_at(program, line)), None)
    if line is None:
        return []
    return [next_step(say("Look at the values on that line"), target, "inspect", name, "--at", str(line))]
