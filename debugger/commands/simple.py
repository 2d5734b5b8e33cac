"""What each command does, apart from reading options and printing. Each fills in the report that it is given."""

import math
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ...backends.runner.capture import read_capture
from ...core.case import Case
from ...core.errors import NotChecked
from ...core.evidence import Experiment
from ...core.progress import Progress
from ...core.tolerance import Tolerance
from ...core.trial import Backend, TestRun
from ...core.wording import counted
from ...instrument.cpp.program import Program
from ...phases.analysis.analyze import analyze as analyze_case
from ...phases.analysis.compare import Reading, compare_files
from ...phases.analysis.contrasts import bisect_shape
from ...phases.analysis.files.saved import Saved
from ...phases.analysis.tiling import Lengths
from ...phases.isolation.isolate import run_experiments
from ...phases.review.review import review as review_program
from ...projects.discovery import script_path
from ...projects.sources import read_sources
from ..files.applying import apply_patch, take_back
from ..report import worked_cases
from ..report.model import Report
from ..target.command_lines import command_line
from ..target.lookup import find_operator, review_subject
from ..target.options import Target
from ..target.testing import open_tested
from ..target.verdict import Verdict, guard_left_out_tests
from .capture import hold_against_device, with_capture
from .debug import ranking
from .debug.rounds import Debugger
from .debug.saving import patch_path, save_run
from .debug.surroundings import ProjectSurroundings
from .scripts import save_reproducer, write_debug_script

# A trial takes milliseconds on the emulator, and a whole build on a device.
_SEARCH_SECONDS = {"cpu": 60.0, "npu": 1800.0}


def debug(
    report: Report, progress: Progress, target: Target, apply: bool, all_phases: bool, search_seconds: float | None
) -> None:
    captured = target.case and read_capture(target.case)
    target = with_capture(target, captured) if captured else target
    operator = find_operator(target)
    try:
        with open_tested(target, report, progress) as (backend, verdict):
            if captured is None or hold_against_device(report, backend, verdict, captured):
                seconds = search_seconds or _SEARCH_SECONDS[target.backend]
                if target.test and verdict.failing:
                    guard_left_out_tests(backend, verdict, report, progress)
                surroundings = ProjectSurroundings(backend, target, progress)
                Debugger(backend, report, progress, all_phases, seconds, surroundings).debug(verdict)
        _conclude(report, target, backend, apply)
    except NotChecked as error:
        report.give_up(error)
    save_run(operator.project, report)


def _conclude(report: Report, target: Target, backend: Backend, apply: bool) -> None:
    name, is_proved = backend.operator.name, report.verification in ("verified", "existing-tests-only")
    # Thousands of edits were tried, so one that only the existing tests have judged may fit them by chance.
    may_be_written = report.verification == "verified" or (is_proved and not report.is_by_trial)
    if apply and may_be_written and report.patched:
        changed = apply_patch(backend.operator, report.sources, report.patched)
        report.status, report.applied = "fixed", True
        report.summary = f"patched {', '.join(changed)}; it now passes {backend.where}"
        unproved = ", and run the test on a device: nothing here has run on an NPU"
        report.next_step = f"Rebuild{unproved if backend.is_emulated else ' and install your package'}.\n"
        report.next_step += f"Take it back: {command_line(target, 'undo', name)}"
    elif may_be_written:
        report.next_step = f"Apply the patch: {command_line(target, 'debug', name, '--apply')}"
    elif report.patched:
        if apply and is_proved:
            report.notes.append(
                "The patch was not applied: it was found by trial, and only the existing tests could judge it. "
                "With --reference it can be verified."
            )
        elif apply:
            report.notes.append("The patch was not applied, because it is not verified.")
        report.next_step = f"Read the patch before using it: {patch_path(report)}"
    elif any(finding.kind in ("output-shape", "output-type") for finding in report.findings[:1]):
        report.next_step = f"Make the output and the test agree, then: {command_line(target, 'debug', name)}"
    elif report.status == "fail" and not report.next_step:
        report.next_step = f"Look at the values yourself: {command_line(target, 'instrument', name)}"


def undo(report: Report, progress: Progress, target: Target) -> None:
    operator = find_operator(target)
    report.operator, report.backend = operator.name, None
    report.sources, restored = take_back(operator)
    report.status, report.is_verdict, report.patched = "pass", False, restored or None
    report.summary = (
        f"restored {', '.join(restored)}" if restored else "the files were already as before the last patch"
    )


def _point_to_debug(report: Report, target: Target, backend: Backend, verdict: Verdict) -> None:
    if not verdict.failing:
        return
    report.next_step = f"Find the cause: {command_line(target, 'debug', backend.operator.name)}"
    if verdict.case is None:
        report.findings.insert(0, ranking.test_failure(Program(backend.operator, backend.sources), verdict.failing[0]))


def verify(report: Report, progress: Progress, target: Target) -> None:
    with open_tested(target, report, progress) as (backend, verdict):
        shown = [result for result in verdict.failing if result.case is verdict.case][:1]
        report.notes += [f"The test says: {result.message}" for result in shown if result.message]
        _point_to_debug(report, target, backend, verdict)


def _case_to_study(backend: Backend, verdict: Verdict) -> Case:
    """Where nothing fails, the largest case has the most cores and tiles."""
    case = verdict.case
    if not verdict.failing:
        largest = max(verdict.results, key=lambda r: sum(math.prod(t.shape) for inputs in r.inputs for t in inputs))
        (results,) = backend.test(backend.sources, [TestRun((largest.test,), keep_case=True)])
        case = next((result.case for result in results if result.case), None)
    if case is None:
        raise NotChecked("The test ended before a call of the operator could be saved, so there is no case to study.")
    return case


def analyze(
    report: Report,
    progress: Progress,
    target: Target,
    element: int | None,
    lengths: Lengths,
    script: Literal["write", "overwrite"] | None,
) -> None:
    if script == "write" and os.path.lexists((operator := find_operator(target)).project / script_path(operator)):
        report.operator = operator.name
        raise NotChecked(f"{script_path(operator)} exists, and may hold your edits. Move it, or add --force.")
    with open_tested(target, report, progress) as (backend, verdict):
        if verdict.case or element is not None or script:
            case = _case_to_study(backend, verdict)
            with progress.activity("Phase 1: analysing the error"):
                evidence = analyze_case(backend, backend.sources, case, element, lengths)
                if evidence.contrasts:
                    evidence.contrasts.append(bisect_shape(backend, backend.sources, evidence))
            if element is not None and evidence.baseline.element_lineage is None:
                why = "the kernel stops early" if evidence.stopped else "its output is not that long"
                raise NotChecked(f"Element {element} cannot be traced in {case.test}: {why}. Choose another.")
            report.take_analysis(evidence)
            report.findings = ranking.in_order(evidence.findings) or report.findings
            report.worked_cases = worked_cases.matching_cases(evidence.signature)
            report.notes += [f"No test fails, so the largest case was used: {case.test}."] * (not verdict.failing)
            if script:
                report.files["script"] = write_debug_script(backend, evidence)
        _point_to_debug(report, target, backend, verdict)


def isolate(report: Report, progress: Progress, target: Target, names: list[str]) -> None:
    with open_tested(target, report, progress) as (backend, verdict):
        case = _case_to_study(backend, verdict)
        with progress.activity("Phase 3: changing one thing at a time"):
            evidence = analyze_case(backend, backend.sources, case)
            run_experiments(backend, Program(backend.operator, backend.sources), evidence, names)
        report.experiments = (
            evidence.experiments if verdict.failing else [_without_a_failure(e) for e in evidence.experiments]
        )
        save_reproducer(backend, evidence, report)
        report.findings = []
        _point_to_debug(report, target, backend, verdict)


def _without_a_failure(experiment: Experiment) -> Experiment:
    if experiment.outcome == "not-applicable":
        return experiment
    conclusion = f"No test fails, so the largest case was used. {experiment.conclusion}"
    return replace(experiment, conclusion=conclusion, ruled_out="")


def review(report: Report, progress: Progress, target: Target) -> None:
    operator = find_operator(target)
    report.operator, report.backend, report.sources = operator.name, None, read_sources(operator, True)
    subject = review_subject(operator, report.sources, target.machine.chip)
    if not subject.program.kernel_calls:
        raise NotChecked(f"No kernel code could be parsed in {operator.place}. Check that it compiles.")
    found = review_program(subject)
    report.take_review(found)
    report.findings, report.status, report.is_verdict = found.findings, "pass", False
    report.summary = f"{counted(len(found.suspects), 'suspect')} in the source; nothing was built or run"
    report.next_step = (
        f"Confirm or dismiss them: {command_line(target, 'debug', operator.name)}" if found.suspects else ""
    )


def compare(
    report: Report,
    progress: Progress,
    paths: tuple[Path | Saved, Path | Saved],
    reading: Reading,
    tolerance: Tolerance | None,
    lengths: Lengths,
) -> None:
    report.backend = None
    found = compare_files(*paths, reading, tolerance, lengths)
    failing = [figures for figures in found.outputs if figures.mismatches]
    report.outputs, report.notes = found.outputs, found.notes
    report.analysis = next(iter(failing or found.outputs), None)
    report.signature = report.analysis.signature if report.analysis else []
    report.worked_cases = worked_cases.matching_cases(set(report.signature))
    report.status = "fail" if failing or found.differences else "pass"
    wrong, total = (sum(getattr(f, name) for f in found.outputs) for name in ("mismatches", "elements"))
    several = f", in {len(failing)} of {len(found.outputs)} tensors" * (len(found.outputs) > 1)
    report.summary = "; ".join([*found.differences, *[f"{wrong} of {total} elements are wrong{several}"] * bool(total)])


def demo(report: Report, progress: Progress, name: str | None) -> None:
    case = worked_cases.find_case(name) if name else next(iter(worked_cases.all_cases().values()))
    with tempfile.TemporaryDirectory(prefix="ascend-precision-demo-") as folder:
        project = Path(folder, "project")
        shutil.copytree(worked_cases.PROJECT, project, copy_function=shutil.copyfile)
        debug(
            report,
            progress,
            Target(case.operator, project),
            apply=True,
            all_phases=True,
            search_seconds=None,
        )
    report.files = {}
    if report.status == "not-checked":
        return
    report.next_step = "That was a scratch copy. On your own project: ascend-precision debug OP"
