"""`debug --case`: holds the emulator against a case that was captured on a device."""

import numpy as np

from ....backends.runner.capture import Capture
from ....core.finding import Finding
from ....core.kinds.run import DEVICE_ONLY
from ....core.messages import Message, say, say_count, verbatim
from ....core.trial import Backend, Trial
from ....instrument.cpp.program import Program
from ....phases.analysis.statistics import measure
from ....phases.review.review import review
from ....projects.discovery import CAPTURED_TEST
from ...report.model import Agreement, NextStep, Report
from ...report.worked_cases import matching_cases
from ...target.lookup import review_subject
from ...target.verdict import Verdict
from .unplaced import launch_place

_WHY_ONLY_ON_A_DEVICE = (
    say("The installed package may be older than these sources: rebuild it and capture again."),
    say(
        "The device may have another number of cores (see --soc), "
        "or differ from the emulator as docs/emulator.md lists."
    ),
)


def hold_against_device(report: Report, backend: Backend, verdict: Verdict, captured: Capture) -> bool:
    """Tells whether the emulator fails on the captured case too. If it does not, the report is complete."""
    device = verbatim(captured.device["name"]) if "name" in captured.device else say("the device")
    failing = [result.test for result in verdict.failing]
    # Without an output, the case's own test can compare nothing, and the test that it came from has to tell.
    if any(test.startswith(CAPTURED_TEST) for test in failing) or (
        captured.output is None and captured.test in failing
    ):
        report.agreement = Agreement(True, captured.device, _how_both_fail(backend, verdict, captured, device))
        return True
    _report_device_only(report, backend, captured, device)
    if failing:
        report.notes.append(
            say_count(
                "On the emulator, {count} other test fails; debug without --case for that.",
                "On the emulator, {count} other tests fail; debug without --case for those.",
                len(failing),
            )
        )
    return False


def _report_device_only(report: Report, backend: Backend, captured: Capture, device: Message) -> None:
    report.status = "fail"
    if captured.output is None and captured.expected:
        report.summary = say("the captured case fails on {device}, and the emulator shows no error", device=device)
        detail = say(
            "The test compares something computed from the output, so the emulator's result could not be judged."
        )
        report.agreement = Agreement(None, captured.device, detail)
    else:
        report.summary = say("the captured case fails on {device}, and passes on the emulator", device=device)
        detail = say("Only the device fails. The figures below are of its output.")
        report.agreement = Agreement(False, captured.device, detail)

    report.failing_case = None
    if compared := captured.compared():
        report.analysis = measure(compared)
        report.signature = report.analysis.signature
    report.worked_cases = matching_cases(set(report.signature))
    place = launch_place(Program(backend.operator, backend.sources))
    message = say("On {device}, {test} fails: {how}", device=device, test=captured.test, how=captured.message)
    suspects = review(review_subject(backend.operator, backend.sources, backend.chip, backend.cores)).suspects
    report.findings = [Finding(DEVICE_ONLY, "error", place, message, _WHY_ONLY_ON_A_DEVICE), *suspects]
    if not backend.operator.has_op_def:
        command = ("ascend-precision", "debug", backend.operator.name, "--backend", "npu")
        report.next_steps = [NextStep(command, say("On the machine with the device"))]


def _how_both_fail(backend: Backend, verdict: Verdict, captured: Capture, device: Message) -> Message:
    """Says how alike the two outputs are, if they can be compared."""
    unknown = say("It fails on {device} and on the emulator.", device=device)
    compared, case = captured.compared(), verdict.case
    if compared is None or case is None or not case.test.startswith(CAPTURED_TEST):
        return unknown
    (outcome,) = backend.replay(backend.sources, case, [Trial(detail=True)])
    if outcome.actual is None or outcome.actual.size != compared.actual.size:
        return unknown
    on_device, emulated, expected = compared.actual.ravel(), outcome.actual.ravel(), compared.expected.ravel()
    if not compared.tolerance.mismatches(emulated, on_device).any():
        return say("It fails on {device} and on the emulator, with the same values.", device=device)
    wrong_on_device = compared.tolerance.mismatches(on_device, expected)
    wrong_emulated = compared.tolerance.mismatches(emulated, expected)
    if np.array_equal(wrong_on_device, wrong_emulated):
        return say("It fails on {device} and on the emulator, in the same elements.", device=device)
    return say(
        "It fails on {device} and on the emulator, in {there} and {here} elements, {both} of them the same.",
        device=device,
        there=wrong_on_device.sum(),
        here=wrong_emulated.sum(),
        both=(wrong_on_device & wrong_emulated).sum(),
    )
