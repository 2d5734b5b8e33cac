"""`isolate`: phase 3 alone."""

from dataclasses import dataclass, replace
from typing import ClassVar

from ...core.evidence import Experiment
from ...core.messages import NOTHING, say, sentences
from ...instrument.cpp.program import Program
from ...phases.analysis.analyze import analyze
from ...phases.isolation.isolate import EXPERIMENTS, run_experiments
from ..report.model import Report
from .request import RequestContext, TargetRequest
from .scripts import save_reproducer
from .studying import case_to_study, point_to_debug


@dataclass(frozen=True)
class IsolateRequest(TargetRequest[Report]):
    """Changes one thing at a time, to see what makes the failure go away."""

    experiments: tuple[str, ...] = tuple(EXPERIMENTS)

    studies_a_failure: ClassVar[bool] = True

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        with context.tested(self.target) as (backend, verdict):
            case = case_to_study(backend, verdict)
            with context.progress.activity(say("Phase 3: changing one thing at a time")):
                evidence = analyze(backend, backend.sources, case)
                run_experiments(backend, Program(backend.operator, backend.sources), evidence, self.experiments)
            report.experiments = evidence.experiments
            if not verdict.failing:
                report.experiments = [_without_a_failure(experiment) for experiment in evidence.experiments]
            save_reproducer(backend, evidence, report)
            report.findings = []
            point_to_debug(report, self.target, backend, verdict)
        return report


def _without_a_failure(experiment: Experiment) -> Experiment:
    """Rewords an experiment on a case that passes, which can rule nothing out."""
    if experiment.outcome == "not-applicable":
        return experiment
    conclusion = sentences(say("No test fails, so the largest case was used."), experiment.conclusion)
    return replace(experiment, conclusion=conclusion, ruled_out=NOTHING)
