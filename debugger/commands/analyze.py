"""`analyze`: phase 1 alone, and the debug script."""

import os
from dataclasses import dataclass, field

from ...core.case import Case
from ...core.errors import NotChecked
from ...core.evidence import Evidence
from ...core.messages import say
from ...core.progress import Progress
from ...core.trial import Backend
from ...instrument.cpp.program import Program
from ...phases.analysis.analyze import analyze
from ...phases.analysis.contrasts import bisect_shape
from ...phases.analysis.separation import contrast_tests
from ...phases.analysis.tiling import Lengths
from ...phases.localization.provenance import complete_provenance
from ...projects.discovery import script_path
from ..report.model import Report
from ..report.worked_cases import matching_cases
from ..target.lookup import find_operator
from .debug.ranking import in_order
from .request import RequestContext, TargetRequest
from .scripts import write_debug_script
from .studying import case_to_study, point_to_debug


@dataclass(frozen=True, kw_only=True)
class AnalyzeRequest(TargetRequest[Report]):
    """Measures the error of the smallest failing case, and reads its pattern."""

    element: int | None = None  # the one to trace, in place of the first wrong one
    lengths: Lengths = field(default_factory=Lengths)
    write_script: bool = False
    force: bool = False  # the script may replace one that exists

    def perform(self, context: RequestContext) -> Report:
        report = context.report
        if self.write_script and not self.force:
            self._refuse_to_replace_a_script(report)
        with context.tested(self.target) as (backend, verdict):
            if verdict.case or self.element is not None or self.write_script:
                case = case_to_study(backend, verdict)
                evidence = self._analyze(backend, case, context.progress)
                if tests := contrast_tests(verdict.results, verdict.failing):
                    evidence.contrasts.append(tests)
                report.take_analysis(evidence)
                report.findings = in_order(evidence.findings) or report.findings
                report.worked_cases = matching_cases(evidence.signature)
                if not verdict.failing:
                    report.notes.append(say("No test fails, so the largest case was used: {test}.", test=case.test))
                if self.write_script:
                    report.files["script"] = write_debug_script(backend, evidence)
            point_to_debug(report, self.target, backend, verdict)
        return report

    def _refuse_to_replace_a_script(self, report: Report) -> None:
        operator = find_operator(self.target)
        script = script_path(operator)
        if os.path.lexists(operator.project / script):
            report.operator = operator.name
            raise NotChecked(say("{file} exists, and may hold your edits. Move it, or add --force.", file=script))

    def _analyze(self, backend: Backend, case: Case, progress: Progress) -> Evidence:
        with progress.activity(say("Phase 1: analysing the error")):
            evidence = analyze(backend, backend.sources, case, self.element, self.lengths)
            complete_provenance(backend, Program(backend.operator, backend.sources), evidence)
            if evidence.contrasts:
                evidence.contrasts.append(bisect_shape(backend, backend.sources, evidence))
        if self.element is not None and evidence.baseline.element_lineage is None:
            why = say("the kernel stops early") if evidence.stopped else say("its output is not that long")
            raise NotChecked(
                say(
                    "Element {element} cannot be traced in {test}: {why}. Choose another.",
                    element=self.element,
                    test=case.test,
                    why=why,
                )
            )
        return evidence
