"""`capture`: saves a case that fails on a device, for `debug --case` on any machine."""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ...backends.runner.capture import Capture, read_capture
from ...core.errors import NotChecked
from ...core.messages import say
from ...core.trial import Backend
from ...phases.analysis.statistics import measure
from ..files.output import output_folder
from ..files.writing import write_together
from ..report.model import Report
from ..target.command_lines import next_step
from ..target.verdict import Verdict
from .request import RequestContext, TargetRequest


@dataclass(frozen=True)
class CaptureRequest(TargetRequest[Report]):
    """Runs the tests on the user's installed package, and saves the smallest failing call."""

    output: Path | None = None  # by default, a file in the output folder

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        if self.output and not self.output.parent.is_dir():
            raise NotChecked(
                say(
                    "--output {file}: there is no folder {folder}. Make it, or choose another.",
                    file=self.output,
                    folder=self.output.parent,
                )
            )
        with context.tested(self.target, capturing=True) as (backend, verdict):
            if not verdict.failing:
                report.notes.append(
                    say(
                        "No test fails, so there is nothing to capture. "
                        "They ran your installed package, not these sources."
                    )
                )
                return report
            captured = _failing_call(backend, verdict, report)
        operator = backend.operator
        path = self.output or output_folder(operator.project, operator.name) / f"{operator.name}-case.zip"
        with tempfile.NamedTemporaryFile() as staged:
            captured.write(Path(staged.name))
            write_together({path: Path(staged.name).read_bytes()})
        report.files["case"] = os.path.relpath(path, operator.project)
        if compared := captured.compared():
            report.analysis = measure(compared)
        reason = say("On any machine with the sources")
        report.next_steps = [next_step(reason, self.target, "debug", operator.name, "--case", str(path))]
        return report


def _failing_call(backend: Backend, verdict: Verdict, report: Report) -> Capture:
    """Reads the call that the worker saved, and adds where and how it failed."""
    case, failure = verdict.case, verdict.failure
    if case is None:
        raise NotChecked(
            say(
                "{test} ended before a call of the operator could be saved: {why}",
                test=failure.test,
                why=failure.message,
            )
        )
    how = report.findings[0].message if report.findings else failure.message
    captured = read_capture(case.saved.with_suffix(".zip"))
    return replace(captured, operator=backend.operator.name, test=case.test, message=str(how), device=backend.device)
