"""What a call costs the proof, which decides how many shapes, values and scalars it tries.

The price comes from a model, and not from the clock, so that a patch gets the same proof on a busy machine as on a
quiet one. It is about the processor time that the call takes on an idle one, with its inputs and its reference.
"""

from ....core.trial import Outcome

SECONDS_PER_CHECK = 2.0

PER_CALL = 0.01
_PER_ELEMENT = 1.5e-7  # of the inputs
_PER_INSTRUCTION = 1e-6
# The model does not see plain C++ loops or a slow reference. A call that takes this many times its price pays more.
_MOST_PROCESSOR_TIME = 5


def price_of(outcome: Outcome, elements: int) -> float:
    """Returns the price, in seconds, of a call with this outcome whose inputs have so many elements."""
    instructions = sum(use.executions for launch in outcome.launches for use in launch.instructions)
    modelled = PER_CALL + _PER_ELEMENT * elements + _PER_INSTRUCTION * instructions
    return max(modelled, outcome.seconds / _MOST_PROCESSOR_TIME)
