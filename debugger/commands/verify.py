"""`verify`: the full test, under every schedule."""

from dataclasses import dataclass

from ...core.messages import say
from ..report.model import Report
from .request import RequestContext, TargetRequest
from .studying import point_to_debug


@dataclass(frozen=True)
class VerifyRequest(TargetRequest[Report]):
    """Gives the verdict on an operator, and looks for no cause."""

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        with context.tested(self.target) as (backend, verdict):
            if verdict.failing and verdict.failure.message:
                report.notes.append(say("The test says: {words}", words=verdict.failure.message))
            point_to_debug(report, self.target, backend, verdict)
        return report
