"""A launch passes its arguments in another order than the kernel takes them, as their names show."""

from collections.abc import Iterator
from itertools import combinations

from ....core.finding import Related
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation
from ..mutations.priors import likeness


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    for launch in program.launches:
        for entry in (f for f in program.functions.values() if f.name == launch.kernel and not program.is_host(f.node)):
            names, order = [p.name if p else "" for p in entry.parameters], list(launch.arguments)
            if len(names) != len(order):
                continue
            for one, other in list(combinations(range(len(order)), 2)) * 2:
                now, swapped = (
                    likeness(order[a].text, names[one]) + likeness(order[b].text, names[other])
                    for a, b in ((one, other), (other, one))
                )
                if swapped > now + 0.4:
                    order[one], order[other] = order[other], order[one]
            moved = [
                (old, new, name) for old, new, name in zip(launch.arguments, order, names, strict=True) if old != new
            ]
            if moved:
                yield Candidate(
                    "launch-arguments",
                    moved[0][0].location,
                    f"`{moved[0][0].code}` is passed where the kernel takes `{moved[0][2]}`.",
                    "Pass the arguments in the kernel's order.",
                    tuple(replace(old, new.text) for old, new, _ in moved),
                    (Related(entry.node.location, "the kernel's parameters"),),
                )
