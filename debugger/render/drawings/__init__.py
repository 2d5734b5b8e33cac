"""Works out the charts of the HTML report, while the trace is at hand."""

from ....core.chips import Chip
from ....core.evidence import Evidence
from ....instrument.cpp.program import Program
from ...report.drawings import Drawings
from .error_map import draw_error_map
from .ub_layout import DRAWN_HAZARDS, draw_ub_layout


def add_drawings(drawings: Drawings, program: Program, evidence: Evidence, chip: Chip) -> None:
    """Adds each chart that this round's evidence allows, unless an earlier round has drawn it."""
    if drawings.errors is None:
        drawings.errors = draw_error_map(evidence)
    for launch in evidence.baseline.launches:
        for hazard in sorted(launch.hazards, key=lambda hazard: not hazard.is_error):
            if drawings.memory is None and hazard.kind in DRAWN_HAZARDS:
                drawings.memory = draw_ub_layout(program, launch, hazard, chip)
