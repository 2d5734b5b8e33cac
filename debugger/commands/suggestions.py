"""The next steps that several commands suggest."""

from ...core.errors import ReasonKind
from ...core.messages import say
from ...core.trial import Backend
from ..report.model import NextStep, Report
from ..target.command_lines import next_step
from ..target.options import Target


def debug_step(target: Target, operator: str) -> NextStep:
    return next_step(say("Find the cause"), target, "debug", operator)


def stress_steps(target: Target, backend: Backend) -> list[NextStep]:
    """Suggests `stress` for an operator that passes, unless it is a program, whose sizes cannot be varied."""
    if backend.operator.is_program:
        return []
    return [next_step(say("Look for what the tests miss"), target, "stress", backend.operator.name)]


def steps_without_a_verdict(report: Report, target: Target) -> list[NextStep]:
    """Returns what may still be done where the operator could not be checked."""
    if report.reason_kind is ReasonKind.ENVIRONMENT:
        return [NextStep(("ascend-precision", "doctor"), say("See what is missing"))]
    if report.operator is None or report.backend is None:
        return []
    if report.reason_kind in (ReasonKind.EMULATOR_GAP, ReasonKind.BUILD, ReasonKind.TOO_LARGE):
        return [next_step(say("Read the source for suspects, which needs no run"), target, "review", report.operator)]
    return []
