"""Finds a failure that is due to nothing but the strides of an input."""

from ...core.evidence import Evidence
from ...core.finding import Finding, Location
from ...core.kinds.host import NON_CONTIGUOUS
from ...core.messages import say
from ...core.trial import Backend, InputChange, Trial
from ...instrument.cpp.program import Program


def strided_inputs(backend: Backend, program: Program, evidence: Evidence) -> list[Finding]:
    """Repeats the case with contiguous inputs. If that passes, blames the line that hands them to the kernel."""
    case = evidence.case
    if all(tensor.contiguous for tensor in case.inputs) or (place := _handing_over(program)) is None:
        return []
    (dense,) = backend.replay(program.sources, case, [Trial(inputs=InputChange(contiguous=True))])
    if not dense.passed:
        return []
    message = say("An input reaches the kernel with its strides, and the kernel reads it as if it were contiguous.")
    return [Finding(NON_CONTIGUOUS, "error", place, message, (say("With contiguous inputs, the case passes."),))]


def _handing_over(program: Program) -> Location | None:
    if program.operator.has_op_def:
        # A macro such as EXEC_NPU_CMD takes the function's name. A hand-written one need not be named after the OpDef.
        places: dict[str, Location] = {}
        for call in program.host_calls():
            if call.arguments and (name := call.arguments[0].text.strip('"')).startswith("aclnn"):
                places.setdefault(name, call.node.location)
        if own := places.get(f"aclnn{program.operator.definitions[0]}"):
            return own
        if len(places) == 1:
            return next(iter(places.values()))
    return program.launches[0].call.node.location if program.launches else None
