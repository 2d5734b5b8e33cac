"""Host and kernel each define a constant of one name. One takes the other's value."""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.tiling import TILING
from ....core.messages import Message, say
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields both ways to settle each difference. A value that names a variable cannot be copied to the other side."""
    program = situation.program
    constants = [
        (variable.name, variable.initialiser)
        for variable in program.variables
        if variable.is_constant and variable.initialiser
    ]
    of_host = [(name, value) for name, value in constants if program.is_host(value)]
    of_kernel = [(name, value) for name, value in constants if not program.is_host(value)]
    for name, host in of_host:
        for other_name, kernel in of_kernel:
            if other_name != name or host.compact == kernel.compact:
                continue
            # Which of the two was meant cannot be known. The kernel's is what its buffers are built on.
            if not program.uses(kernel):
                message = say(
                    "`{name}` is {own} here, and {other} in the kernel.", name=name, own=host.code, other=kernel.code
                )
                yield _adopt(name, host, kernel, message)
            if not program.uses(host):
                message = say(
                    "`{name}` is {own} here, and {other} on the host.", name=name, own=kernel.code, other=host.code
                )
                yield _adopt(name, kernel, host, message)


def _adopt(name: str, own: Node, other: Node, message: Message) -> Candidate:
    return Candidate(
        TILING,
        own.location,
        message,
        say("Make it {value}. Better still, define it once, in a header that both include.", value=other.code),
        (replace(own, other.text),),
        alternatives=(Related(other.location, say("this `{name}` differs from the other", name=name)),),
    )
