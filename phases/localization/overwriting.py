"""Finds scratch that lands on live data, by what a step takes for a wrong element and for a right one."""

from dataclasses import replace

from ...core.derivation import KernelStep
from ...core.finding import Finding, Related
from ...core.kinds.arithmetic import LOGIC
from ...core.messages import say
from .step_wording import subject_for
from .tracing import Trace


def with_overwriting(trace: Trace, number: int, finding: Finding) -> list[Finding]:
    """Returns the step that overwrote an operand of the one that departs, and then that one; or else nothing.

    It is a step that the right elements need as well, and whose result stands here in place of their own operand.
    """
    derivation = trace.derivation
    step = derivation.kernel[number]
    if step.contrast is None:
        return []
    others = (derivation.kernel[operand] for operand in step.contrast.intruders)
    intruder = next((one for one in others if one.contrast and one.role != "load"), None)
    place = intruder and trace.location_of(intruder)
    if intruder is None or place is None or place == finding.location:
        return []
    message = say(
        "{name} lands on data that line {line:line} has still to use. For element {element} that line takes this "
        "result, and for element {right}, which is right, the data.",
        name=subject_for(trace, intruder),
        line=finding.location,
        element=derivation.element,
        right=derivation.right_element,
    )
    reads = Related(finding.location, say("it takes what was overwritten"))
    overwriting = Finding(LOGIC, "error", place, message, (finding.message,), (reads,))
    return [overwriting, *_set_up_of(trace, intruder, overwriting), replace(finding, severity="warning")]


def _set_up_of(trace: Trace, step: KernelStep, overwriting: Finding) -> list[Finding]:
    """Returns a finding for the line that says where the step's destination lies."""
    call = trace.program.call_at(overwriting.location, step.api)
    tensor = trace.program.base_of(call.receiver or call.arguments[0]) if call and call.arguments else None
    if tensor is None or not tensor.values:
        return []
    message = say("This puts `{name}` where line {line:line} writes it.", name=tensor.name, line=overwriting.location)
    return [Finding(LOGIC, "warning", tensor.values[0].location, message)]
