"""Gives an element's whole history where it leads through scalar code, which only a run with watches can see."""

from ...core.derivation import KernelStep
from ...core.evidence import Evidence
from ...core.lineage import Provenance, Step
from ...core.trace import Site
from ...core.trial import Backend, Derive
from ...instrument.ascendc import api
from ...instrument.cpp.flow import backward_slice
from ...instrument.cpp.program import Program
from .tracing import Trace, only_core_of, trace

_STATEMENT = "scalar code"  # stands for the call, in a step that has none


def complete_provenance(backend: Backend, program: Program, evidence: Evidence, traced: Trace | None = None) -> None:
    """Replaces an incomplete provenance with that of a trace, which is made unless `traced` has the same element."""
    lineage = evidence.baseline.element_lineage or evidence.baseline.lineage
    if lineage is None or lineage.provenance is None or lineage.provenance.complete:
        return
    known = lineage.provenance
    if traced is None:
        request = Derive((known.element,), only_core_of(evidence.baseline, known.element), is_aligned=False)
        traced = trace(backend, program, evidence, request)
    if traced and traced.watched.statements and traced.derivation.kernel and traced.derivation.element == known.element:
        lineage.provenance = provenance_of(traced, known.steps[-1:])


def provenance_of(traced: Trace, store: list[Step]) -> Provenance:
    """Returns the provenance of the trace's element. A copy makes no value, so its last `store` is given."""
    derivation, steps = traced.derivation, []
    for step in derivation.kernel:
        if step.has_data and (place := traced.location_of(step)):
            steps.append(Step(step.site or Site(0, (), (place,)), step.api or _STATEMENT, step.core, step.tile))
    is_complete = not any(_may_hide_data(traced, step) for step in derivation.kernel)
    return Provenance(derivation.element, steps + store, derivation.inputs, derivation.is_from_host, is_complete)


def _may_hide_data(traced: Trace, step: KernelStep) -> bool:
    """Tells whether a scalar comes from a tensor by a way that has no watches, such as a lambda or a loop's head."""
    arrival = traced.arrival_of(step)
    if arrival is None:
        return False
    program = traced.program
    behind = [node for node in backward_slice(program, [arrival]) if not program.is_host(node)]
    tensors = (program.category(variable) for node in behind for _, variable in program.uses(node))
    calls = (call.name for node in behind for call in node.calls())
    return any(category in ("local", "global") for category in tensors) or any(name in api.SCALAR for name in calls)
