"""A launch passes its arguments in another order than the kernel takes them, as their names show."""

from collections.abc import Iterator
from itertools import combinations

from ....core.finding import Related
from ....core.kinds.host import LAUNCH_ARGUMENTS
from ....core.messages import say
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation
from ..mutations.priors import likeness

_CLEAR_GAIN = 0.4  # in the likeness of two names together; unrelated names differ by less
_PASSES = 2  # over all pairs, since three arguments in rotation take two swaps


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the order that fits the kernel's parameters by name, for each launch that has another."""
    program = situation.program
    for launch in program.launches:
        for entry in program.functions.values():
            is_kernel = entry.name == launch.kernel and not program.is_host(entry.node)
            if not is_kernel or len(entry.parameters) != len(launch.arguments):
                continue
            names = [parameter.name if parameter else "" for parameter in entry.parameters]
            order = _order_by_name(launch.arguments, names)
            moved = [position for position, argument in enumerate(launch.arguments) if argument is not order[position]]
            if not moved:
                continue
            first = launch.arguments[moved[0]]
            yield Candidate(
                LAUNCH_ARGUMENTS,
                first.location,
                say("`{given}` is passed where the kernel takes `{taken}`.", given=first.code, taken=names[moved[0]]),
                say("Pass the arguments in the kernel's order."),
                tuple(replace(launch.arguments[position], order[position].text) for position in moved),
                related=(Related(entry.node.location, say("the kernel's parameters")),),
            )


def _order_by_name(arguments: list[Node], names: list[str]) -> list[Node]:
    """Swaps two arguments wherever each is then clearly more like the parameter that it meets."""
    order = list(arguments)
    for _ in range(_PASSES):
        for one, other in combinations(range(len(order)), 2):
            as_given = likeness(order[one].text, names[one]) + likeness(order[other].text, names[other])
            swapped = likeness(order[other].text, names[one]) + likeness(order[one].text, names[other])
            if swapped > as_given + _CLEAR_GAIN:
                order[one], order[other] = order[other], order[one]
    return order
