"""`undo`: takes back the last patch that `debug --apply` wrote."""

from dataclasses import dataclass

from ...core.messages import listed, say
from ..files.applying import take_back
from ..report.model import Report
from ..target.lookup import find_operator
from .request import RequestContext, TargetRequest


@dataclass(frozen=True)
class UndoRequest(TargetRequest[Report]):
    """Restores the files of the last patch, unless they have changed since."""

    def perform(self, context: RequestContext) -> Report:
        report, operator = context.report, find_operator(self.target)
        report.operator, report.backend = operator.name, None
        restored = take_back(operator)
        if restored.after:
            report.sources, report.patched = restored.before, restored.after
            report.mark_done(say("restored {files}", files=listed(restored.after)))
        else:
            report.mark_done(say("the files were already as before the last patch"))
        return report
