"""For a wrong formula: every step does what it says, and the kernel leaves the reference's path somewhere."""

from ...core.finding import Location
from .steps import StepChecker


def unaligned_steps(checker: StepChecker) -> list[Location]:
    """The steps since the last whose result the reference also holds. Marks the first, if the reference is as fine."""
    first_wrong = next((result for result in checker.results if result.matches is False), None)
    steps = [(probe, result) for probe, result in checker.by_probe.items() if probe.role == "step"]
    if first_wrong is None or first_wrong.desc != 2 or not checker.reference or not checker.reference.intermediates:
        return []
    # A step that leads to a value of the reference's is on the way there, whatever it holds itself.
    sound = set(checker.aligned)
    for probe, _ in reversed(steps):
        sound |= {operand for operand in probe.operands if operand} if probe in sound else set()
    strays = [(p, result) for p, result in steps if p not in sound and p.operands and p.call.name != "Cast"]
    computing = sum(probe.call.name != "Cast" for probe, _ in steps)
    if strays and strays[0][1].matches and len(checker.reference.intermediates) >= computing:
        strays[0][1].matches = False
        strays[0][1].note = "follows from its operands, but is the first result that the reference never holds"
    return [result.location for _, result in strays]
