"""Puts a value right in mid-run, and sees whether the output follows.

If it does, all that comes after that value is sound for these elements, whatever path the kernel takes.
"""

import math
from collections.abc import Callable, Sequence

from .....core.derivation import Derivation, Rescue

# A run under the graph is priced by its statements and values, of which the engine does some tens of millions a second.
_WORK, _MOST_RUNS = 40_000_000, 16
_VALUES_FOR_A_STEP = 3

Substitution = tuple[int, float, float]  # the key of a maker, its value, and the one to go on with


def find_rescue(
    derivation: Derivation, keys: Sequence[int], work: int, comes_out_right: Callable[[list[Substitution]], bool]
) -> Rescue | None:
    """Tries the stray steps in their order, each with the nearest values that the reference has still to come.

    Only a step with one value for each element can be tried. `keys` are those of the steps' makers.
    """
    runs_left = min(_MOST_RUNS, _WORK // max(work, 1))
    elements = len(derivation.kernel[-1].examples)
    to_come = [
        number
        for number in derivation.steps_to_come()
        if derivation.reference[number].count == 1 and len(derivation.reference[number].examples) == elements
    ]
    by_values = {derivation.reference[number].examples: number for number in reversed(to_come)}
    tried: set[int] = set()
    for number in derivation.strays():
        step = derivation.kernel[number]
        # What is stored can always be put right.
        if step is derivation.kernel[-1] or step.role == "load" or (step.count, len(step.examples)) != (1, elements):
            continue
        for wanted in sorted(by_values, key=lambda values: _distance(step.examples, values))[:_VALUES_FOR_A_STEP]:
            if runs_left == 0:
                return None
            runs_left -= 1
            if comes_out_right([(keys[number], *pair) for pair in zip(step.examples, wanted, strict=True)]):
                return Rescue(number, by_values[wanted], frozenset(tried))
        tried.add(number)
    return None


def _distance(values: Sequence[float], others: Sequence[float]) -> float:
    pairs = zip(values, others, strict=True)
    distance = sum(abs(one - other) / (abs(one) + abs(other)) for one, other in pairs if one != other)
    return distance if math.isfinite(distance) else math.inf
