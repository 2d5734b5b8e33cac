"""`capture` saves a case that fails on a device. `debug --case` holds the emulator against it."""

import contextlib
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...backends.runner.capture import Capture, read_capture
from ...core.chips import DEFAULT_CHIP, find_chip
from ...core.errors import NotChecked
from ...core.finding import Finding
from ...core.progress import Progress
from ...core.trial import Backend, Trial
from ...core.wording import counted
from ...instrument.cpp.program import Program
from ...phases.analysis.statistics import measure
from ...phases.review.review import review
from ...projects.discovery import CAPTURED_TEST
from ..files.output import output_folder
from ..files.writing import write_together
from ..report.model import Agreement, Report
from ..report.worked_cases import matching_cases
from ..target.command_lines import command_line
from ..target.lookup import find_operator, review_subject
from ..target.options import Target
from ..target.testing import open_tested
from ..target.verdict import Verdict

_CAUSES = (
    "The installed package may be older than these sources: rebuild it and capture again.",
    "The device may have another number of cores (see --soc), or differ from the emulator as docs/emulator.md lists.",
)


def capture(report: Report, progress: Progress, target: Target, output: Path | None) -> None:
    if output and not output.parent.is_dir():
        raise NotChecked(f"--output {output}: there is no folder {output.parent}. Make it, or choose another.")
    with open_tested(target, report, progress, capturing=True) as (backend, verdict):
        if not verdict.failing:
            report.notes.append(
                "No test fails, so there is nothing to capture. They ran your installed package, not these sources."
            )
            return
        if (case := verdict.case) is None:
            failure = verdict.failing[0]
            raise NotChecked(f"{failure.test} ended before a call of the operator could be saved: {failure.message}")
        said = [f.message for f in report.findings] + [r.message for r in verdict.failing if r.case is case]
        found = read_capture(case.saved.with_suffix(".zip"))
        found = replace(found, operator=backend.operator.name, test=case.test, message=said[0], device=backend.device)
    path = output or output_folder(backend.operator.project, backend.operator.name) / f"{found.operator}-case.zip"
    with tempfile.NamedTemporaryFile() as staged:
        found.write(Path(staged.name))
        write_together({path: Path(staged.name).read_bytes()})
    report.files["case"] = os.path.relpath(path, backend.operator.project)
    report.analysis = (pair := found.compared()) and measure(pair)
    report.next_step = (
        f"On any machine with the sources: {command_line(target, 'debug', found.operator, '--case', str(path))}"
    )


def hold_against_device(report: Report, backend: Backend, verdict: Verdict, found: Capture) -> bool:
    """Returns whether the emulator fails on the captured case too. If not, the report is complete."""
    own = [result for result in verdict.failing if result.test.startswith(CAPTURED_TEST)]
    if found.output is None:  # its stand-in test could compare nothing
        own += [result for result in verdict.failing if result.test == found.test]
    name = found.device.get("name", "the device")
    if own:
        report.agreement = Agreement(
            True, found.device, f"It fails on {name} and on the emulator{_how(backend, verdict, found)}."
        )
        return True
    report.status, report.summary = "fail", f"the captured case fails on {name}, and passes on the emulator"
    report.agreement = Agreement(False, found.device, "Only the device fails. The figures below are of its output.")
    if found.output is None and found.expected:
        report.summary = f"the captured case fails on {name}, and the emulator shows no error"
        detail = "The test compares something computed from the output, so the emulator's result could not be judged."
        report.agreement = Agreement(None, found.device, detail)
    report.failing_case, report.analysis = None, (pair := found.compared()) and measure(pair)
    report.signature = report.analysis.signature if report.analysis else []
    report.worked_cases = matching_cases(set(report.signature))
    program = Program(backend.operator, backend.sources)
    place = program.launches[0].call.node.location if program.launches else program.host_files[0].root.location
    message = f"On {name}, {found.test} fails: {found.message}"
    suspects = review(review_subject(backend.operator, backend.sources, backend.chip, backend.cores)).suspects
    report.findings = [Finding("device-only", "error", place, message, _CAUSES), *suspects]
    if others := len(verdict.failing):
        report.notes.append(f"On the emulator, {counted(others, 'other test')} fail; debug without --case for those.")
    if not backend.operator.has_op_def:
        report.next_step = "On the machine with the device: ascend-precision debug --backend npu"
    return False


def _how(backend: Backend, verdict: Verdict, found: Capture) -> str:
    device, case = found.compared(), verdict.case
    if device is None or case is None or not case.test.startswith(CAPTURED_TEST):
        return ""
    (outcome,) = backend.replay(backend.sources, case, [Trial(detail=True)])
    if outcome.actual is None or outcome.actual.size != device.actual.size:
        return ""
    theirs, ours, expected = (values.ravel() for values in (device.actual, outcome.actual, device.expected))
    wrong = [device.tolerance.mismatches(values, expected) for values in (theirs, ours)]
    if not device.tolerance.mismatches(ours, theirs).any():
        return ", with the same values"
    if np.array_equal(wrong[0], wrong[1]):
        return ", in the same elements"
    return f", in {wrong[0].sum()} and {wrong[1].sum()} elements, {(wrong[0] & wrong[1]).sum()} of them the same"


def with_capture(target: Target, found: Capture) -> Target:
    if target.backend != "cpu":
        raise NotChecked("--case replays a case on the emulator. Leave out --backend npu.")
    soc = target.soc
    with contextlib.suppress(NotChecked):
        soc = find_chip(found.device.get("name", "")).name if soc == DEFAULT_CHIP else soc
    target = replace(target, op=target.op or found.operator, soc=soc)
    if found.call[1] not in (operator := find_operator(target)).torch_names:
        raise NotChecked(f"{target.case} is a case of {found.operator}, and not of {operator.name}. Name that one.")
    return target
