"""`verify`: the full test, under every schedule."""

from dataclasses import dataclass, replace

from ...core.case import short_name
from ...core.errors import NotChecked
from ...core.messages import Message, say
from ..files.output import save_outputs
from ..render.documents import verification_report
from ..report.model import Report
from ..target.verdict import Verdict
from .request import RequestContext, TargetRequest
from .studying import point_to_debug
from .suggestions import stress_steps


@dataclass(frozen=True)
class VerifyRequest(TargetRequest[Report]):
    """Gives the verdict on an operator, saves it with its table of cases, and looks for no cause."""

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        try:
            with context.tested(self.target) as (backend, verdict):
                if not verdict.failing:
                    report.next_steps = stress_steps(self.target, backend)
                else:
                    report.notes += _reasons(verdict)
                point_to_debug(report, self.target, backend, verdict)
        except NotChecked as error:
            _save(replace(report, status="not-checked", reason=error.message))  # or an old pass would stay there
            raise
        _save(report)
        return report


def _reasons(verdict: Verdict) -> list[Message]:
    """Quotes one failing test, and the first that failed with no wrong element, of which the table says nothing."""
    reasons = [say("The test says: {words}", words=verdict.failure.message)] if verdict.failure.message else []
    unexplained = next((result for result in verdict.failing if result.message and not result.outputs), None)
    if unexplained and verdict.failure.outputs:
        reasons.append(say("{test} says: {words}", test=short_name(unexplained.test), words=unexplained.message))
    return reasons


def _save(report: Report) -> None:
    if report.project:
        text = verification_report(report).encode(errors="backslashreplace")
        save_outputs(report.project, report, {"markdown": ("verify.md", text)})
