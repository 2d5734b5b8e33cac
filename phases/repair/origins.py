"""Follows a symptom back to the lines that may cause it, where no edit has confirmed one."""

from ...core.finding import Finding, Related
from ...instrument import api
from ...instrument.flow import LOOPS, backward_slice
from ...instrument.program import Program

_MOST = 2
_COMPUTED = ("binary_expression", "conditional_expression")


def origins_of(program: Program, symptom: Finding) -> list[Finding]:
    """The nearest arithmetic in the kernel, and the nearest across the launch."""
    call = program.call_at(symptom.location, *api.COPIES, *api.VECTOR, *api.SCALAR)
    if call is None:
        return []
    distances = backward_slice(program, call.arguments)
    computing = [
        node
        for node in sorted(distances, key=distances.__getitem__)
        if not node.spans(symptom.location) and any(n.operator != "*" for n in node.find(*_COMPUTED))
    ]
    nearest = {program.is_host(node): node for node in reversed(computing)}
    related = (Related(symptom.location, symptom.message.rstrip(".")),)
    message = f"decides the place or the length of the {call.name} at {symptom.location.short}, which goes wrong."
    return [
        Finding(symptom.kind, "warning", node.location, f"`{node.code}` {message}", related=related)
        for _, node in sorted(nearest.items(), key=lambda entry: entry[0])[:_MOST]
    ]


def idle_loops(program: Program) -> list[Finding]:
    """Beside a wrong output, a loop with nothing in it has lost its work."""
    loops = [loop for file in program.kernel_files for loop in file.root.find(*LOOPS) if loop.kind == "for_statement"]
    bodies = [loop for loop in loops if loop["body"].kind == "compound_statement"]
    idle = [loop for loop in bodies if all(api.called_by(s) == "PipeBarrier" for s in loop["body"].children)]
    return [Finding("missing-step", "warning", loop.location, "This loop does nothing.") for loop in idle]
