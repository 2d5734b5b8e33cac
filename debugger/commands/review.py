"""`review`: phase 2 alone, which builds and runs nothing."""

from dataclasses import dataclass

from ...core.chips import find_chip
from ...core.errors import NotChecked
from ...core.messages import say, say_count
from ...phases.review.review import review
from ...projects.sources import read_sources
from ..report.model import Report
from ..target.command_lines import next_step
from ..target.lookup import find_operator, review_subject
from .request import RequestContext, TargetRequest


@dataclass(frozen=True)
class ReviewRequest(TargetRequest[Report]):
    """Ranks suspects from the source alone."""

    def perform(self, context: RequestContext) -> Report:
        report, operator = context.report, find_operator(self.target)
        report.sources = read_sources(operator, True)
        report.operator, report.backend, report.project = operator.name, None, operator.project
        subject = review_subject(operator, report.sources, find_chip(operator.soc))
        if not subject.program.kernel_calls:
            raise NotChecked(
                say("No kernel code could be parsed in {place}. Check that it compiles.", place=operator.place)
            )
        reviewed = review(subject)
        report.take_review(reviewed)
        report.findings = reviewed.findings
        report.mark_done(
            say_count(
                "{count} suspect in the source; nothing was built or run",
                "{count} suspects in the source; nothing was built or run",
                len(reviewed.suspects),
            )
        )
        if reviewed.suspects:
            report.next_steps = [next_step(say("Confirm or dismiss them"), self.target, "debug", operator.name)]
        else:
            report.next_steps = [next_step(say("Run the tests"), self.target, "verify", operator.name)]
        return report
