"""For a wrong formula: every step does what it says, and the kernel leaves the reference's path somewhere."""

from ...core.finding import Location
from ...core.messages import say
from ...instrument.probes import DESC_STORE
from ...instrument.probes.plan import Probe
from .steps import StepChecker, first_departure


def unaligned_steps(checker: StepChecker) -> list[Location]:
    """Lists the steps that lead to no value of the reference's, if only the output was seen to be wrong.

    The first of them is marked as departing, if the reference takes at least as many steps as the kernel. A coarser
    reference, such as one call of softmax, holds none of a right kernel's values either.
    """
    departure = first_departure(checker.results)
    if departure is None or departure.desc != DESC_STORE:
        return []
    if checker.reference is None or not checker.reference.intermediates:
        return []
    steps = [probe for probe in checker.by_probe if probe.role == "step"]
    on_path = _leading_to(checker.aligned, steps)
    computing = [step for step in steps if step.call.name != "Cast"]
    strays = [checker.by_probe[step] for step in computing if step.operands and step not in on_path]
    if strays and strays[0].matches and len(checker.reference.intermediates) >= len(computing):
        strays[0].matches = False
        strays[0].note = say("follows from its operands, but is the first result that the reference never holds")
    return [result.location for result in strays]


def _leading_to(targets: set[Probe], steps: list[Probe]) -> set[Probe]:
    """Returns the targets and all that they are computed from. `steps` are in order of execution."""
    found = set(targets)
    for step in reversed(steps):
        if step in found:
            found.update(operand for operand in step.operands if operand)
    return found
