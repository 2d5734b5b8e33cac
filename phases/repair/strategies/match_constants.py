"""Host and kernel each define a constant of one name. One takes the other's value."""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    constants = {variable: variable.initialiser for variable in program.variables if variable.is_constant}
    pairs = [
        (value, other_value, variable.name)
        for variable, value in constants.items()
        for other, other_value in constants.items()
        if value
        and other_value
        and other.name == variable.name
        and program.is_host(value) > program.is_host(other_value)
    ]
    for host, kernel, name in (pair for pair in pairs if pair[0].compact != pair[1].compact):
        # Which of the two was meant cannot be known. The kernel's is what its buffers are built on.
        for own, other in (pair for pair in ((host, kernel), (kernel, host)) if not program.uses(pair[1])):
            side = "on the host" if other is host else "in the kernel"
            yield Candidate(
                "tiling",
                own.location,
                f"`{name}` is {own.code} here, and {other.code} {side}.",
                f"Make it {other.code}. Better still, define it once, in a header that both include.",
                (replace(own, other.text),),
                rivals=(Related(other.location, f"this `{name}` differs from the other"),),
            )
