"""The stores that the source's own arithmetic makes for one call, for when no trace of the call exists."""

import math
from collections import Counter

from ...core.case import Case
from ...core.trace import Placement, Site, Transfer, Writes
from ..program import Program
from .survey import Survey
from .values import SIZES


def predicted_writes(program: Program, cores: int, case: Case, position: int, elements: int) -> Writes | None:
    """`position` counts the returned tensors and then the arguments. None unless every store can be followed."""
    run = Survey(program, cores).run_on(case.arguments)
    tensors = [*run.outputs, *run.inputs] if run and run.is_whole else []
    if run is None or position >= len(tensors):
        return None
    tensor, transfers = tensors[position], []
    if tensor.shape is None or math.prod(tensor.shape) != elements or tensor.element not in SIZES:
        return None
    for core in run.cores:
        visits = Counter()
        for step in core.work:
            site = Site(0, (), (step.node.location,))
            transfers += [
                Transfer(site, core.index, visits[step.node], True, 0, span.begin, span.end - span.begin, 0, 1)
                for span in step.writes
                if span.home is tensor
            ]
            visits[step.node] += 1
    return Writes(Placement(0, 0, SIZES[tensor.element], elements), transfers, is_traced=False) if transfers else None
