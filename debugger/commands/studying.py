"""What `verify`, `analyze` and `isolate` share: they look at a failure, and leave its cause to `debug`."""

from ...core.case import Case
from ...core.errors import NotChecked
from ...core.messages import say
from ...core.trial import Backend, TestRun
from ...instrument.cpp.program import Program
from ..report.model import Report
from ..target.options import Target
from ..target.verdict import Verdict, input_elements
from .debug.unplaced import finding_for_failure
from .suggestions import debug_step


def case_to_study(backend: Backend, verdict: Verdict) -> Case:
    """Returns the failing case or, where nothing fails, the largest, which has the most cores and tiles."""
    case = verdict.case
    if not verdict.failing:
        largest = max(verdict.results, key=input_elements)
        (results,) = backend.test(backend.sources, [TestRun((largest.test,), keep_case=True)])
        case = next((result.case for result in results if result.case), None)
    if case is None:
        raise NotChecked(
            say("The test ended before a call of the operator could be saved, so there is no case to study.")
        )
    return case


def point_to_debug(report: Report, target: Target, backend: Backend, verdict: Verdict) -> None:
    """Names `debug` as the next step if a test fails. A failure with nothing to show gets a finding."""
    if not verdict.failing:
        return
    report.next_steps = [debug_step(target, backend.operator.name)]
    if verdict.case is None and not verdict.failure.has_error:
        report.findings.insert(0, finding_for_failure(Program(backend.operator, backend.sources), verdict.failure))
