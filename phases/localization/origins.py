"""Follows a symptom back to the lines that may cause it, where no edit has confirmed one."""

from ...core.evidence import Evidence
from ...core.finding import Finding, Related
from ...instrument.ascendc import api
from ...instrument.cpp.flow import LOOPS, backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call, Node

_MOST = 2
_COMPUTED = ("binary_expression", "conditional_expression")


def origins_of(program: Program, symptom: Finding) -> list[Finding]:
    """The nearest arithmetic in the kernel, and the nearest across the launch."""
    call = program.call_at(symptom.location, *api.COPIES, *api.VECTOR, *api.SCALAR)
    if call is None:
        return []
    # A field that overflows is a count or a stride, and has nothing to do with where the tensors start.
    counts = [node for node in call.arguments if program.category_of(node) not in ("local", "global")]
    distances = backward_slice(program, counts if symptom.kind == "narrow-field" else call.arguments)
    computing = [
        node
        for node in sorted(distances, key=distances.__getitem__)
        if not node.spans(symptom.location) and _computes(node)
    ]
    nearest = {program.is_host(node): node for node in reversed(computing)}
    related = (Related(symptom.location, symptom.message.rstrip(".")),)
    message = f"decides the place or the length of the {call.name} at {symptom.location.short}, which goes wrong."
    return [
        Finding(symptom.kind, "warning", node.location, f"`{node.code}` {message}", related=related)
        for _, node in sorted(nearest.items(), key=lambda entry: entry[0])[:_MOST]
    ]


def _computes(node: Node) -> bool:
    """Tiling often does its arithmetic through helpers, such as a division that rounds up."""
    is_helper = node.kind == "call_expression" and len(Call(node).arguments) == 2 and not Call(node).receiver
    return is_helper or any(part.operator != "*" for part in node.find(*_COMPUTED))


def last_step(evidence: Evidence) -> list[Finding]:
    """Every step does what it says and the output is wrong, so one is missing or is not the one that was meant."""
    probes = evidence.probes
    departure = next((at for at, probe in enumerate(probes) if probe.matches is False and probe.desc == 2), 0)
    return [
        Finding("wrong-step", "note", probe.location, f"This {probe.step} is the last step before the wrong output.")
        for probe in [probe for probe in probes[:departure] if probe.step in api.VECTOR][-1:]
    ]


def idle_loops(program: Program) -> list[Finding]:
    """Beside a wrong output, a loop with nothing in it has lost its work."""
    loops = [loop for file in program.kernel_files for loop in file.root.find(*LOOPS) if loop.kind == "for_statement"]
    bodies = [loop for loop in loops if loop["body"].kind == "compound_statement"]
    idle = [loop for loop in bodies if all(api.called_by(s) == "PipeBarrier" for s in loop["body"].children)]
    return [Finding("missing-step", "warning", loop.location, "This loop does nothing.") for loop in idle]
