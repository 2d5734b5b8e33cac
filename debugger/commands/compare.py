"""`compare`: phase 1 on saved tensors."""

from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from ...core.messages import NOTHING, Message, listed, say
from ...core.statistics import Statistics
from ...phases.analysis.compare import Reading, compare_files
from ...phases.analysis.files.saved import Saved
from ...phases.analysis.tiling import Lengths
from ..report.model import Report
from ..report.worked_cases import matching_cases
from ..target.options import given_tolerance
from .request import CommandRequest, RequestContext


@dataclass(frozen=True)
class CompareRequest(CommandRequest[Report]):
    """Compares two files or arrays. Without `rtol` and `atol`, the tolerance is the vendor's standard."""

    actual: Path | Saved
    expected: Path | Saved
    _: KW_ONLY
    rtol: float | None = None
    atol: float | None = None
    reading: Reading = field(default_factory=Reading)
    lengths: Lengths = field(default_factory=Lengths)

    def perform(self, context: RequestContext) -> Report:
        report, tolerance = context.report, given_tolerance(self.rtol, self.atol)
        report.backend = None
        compared = compare_files(self.actual, self.expected, self.reading, tolerance, self.lengths)
        failing = [figures for figures in compared.outputs if figures.mismatches]
        report.outputs, report.notes = compared.outputs, compared.notes
        if shown := failing or compared.outputs:
            report.analysis, report.signature = shown[0], shown[0].signature
        report.worked_cases = matching_cases(set(report.signature))
        report.status = "fail" if failing or compared.differences else "pass"
        report.summary = listed([*compared.differences, _wrong_elements(compared.outputs, len(failing))], "; ")
        return report


def _wrong_elements(outputs: list[Statistics], failing: int) -> Message:
    wrong = sum(figures.mismatches for figures in outputs)
    total = sum(figures.elements for figures in outputs)
    if not total:
        return NOTHING
    if len(outputs) == 1:
        return say("{wrong} of {total} elements are wrong", wrong=wrong, total=total)
    return say(
        "{wrong} of {total} elements are wrong, in {failing} of {tensors} tensors",
        wrong=wrong,
        total=total,
        failing=failing,
        tensors=len(outputs),
    )
