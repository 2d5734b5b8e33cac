"""`demo`: debugs and repairs a scratch copy of a worked case."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ...core.messages import say
from ..report.model import NextStep, Report
from ..report.worked_cases import PROJECT, all_cases, find_case
from ..target.options import Target
from .debug.command import DebugOptions, DebugRequest
from .request import CommandRequest, RequestContext


@dataclass(frozen=True)
class DemoRequest(CommandRequest[Report]):
    """Runs every phase on the worked case of this name, or on the first."""

    name: str | None = None

    def perform(self, context: RequestContext) -> Report:
        case = find_case(self.name) if self.name else next(iter(all_cases().values()))
        with tempfile.TemporaryDirectory(prefix="ascend-precision-demo-") as folder:
            project = Path(folder, "project")
            # Only the contents are copied, since an installed package may be read-only.
            shutil.copytree(PROJECT, project, copy_function=shutil.copyfile)
            request = DebugRequest(Target(case.operator, project), DebugOptions(apply=True, all_phases=True))
            report = request.perform(context)
        report.files, report.project = {}, None
        if report.status != "not-checked":
            reason = say("That was a scratch copy. In your own project")
            report.next_steps = [NextStep(("ascend-precision", "debug", "OP"), reason)]
        return report
