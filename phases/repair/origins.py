"""Follows a symptom back to the lines that may cause it, where no edit has confirmed one."""

from collections.abc import Sequence

from ...core.evidence import Evidence
from ...core.finding import Finding, Related
from ...instrument.ascendc import api
from ...instrument.cpp.flow import LOOPS, backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call, Node
from ...instrument.rewrite.edits import Edit

_MOST = 2
_MOST_HANDOVERS = 6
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


def made_up_for(program: Program, node: Node, edits: Sequence[Edit]) -> list[Related]:
    """An edit that corrects a number may only make up for a mistake where it is computed, or where it is used."""
    start, end = min(edit.start for edit in edits), max(edit.end for edit in edits)
    edited = next((n for n in reversed([*node.walk()]) if n.start <= start and end <= n.end and program.uses(n)), node)
    if program.category_of(edited) not in ("integer", "real"):
        return []
    distances = backward_slice(program, [edited], limit=_MOST_HANDOVERS)
    # Tiling is the commonest source of a wrong number.
    sources = sorted(distances, key=lambda node: (not program.is_host(node), distances[node]))
    found = [
        Related(use.location, f"this uses `{use.code}`, which the patch corrects") for use in _uses(program, edited)
    ]
    found += [
        Related(node.location, f"`{node.code}` goes into what the patch corrects")
        for node in sources
        if _decides(program, node) and not edited.statement.spans(node.location)
    ]
    return list({entry.location: entry for entry in found}.values())[:_MOST]


def _decides(program: Program, value: Node) -> bool:
    is_defined_on_the_host = program.is_host(value) and value.statement.kind == "declaration"
    return is_defined_on_the_host or bool(value.find(*_COMPUTED))


def _uses(program: Program, value: Node) -> list[Node]:
    """Where the value ends up, past variables and parameters that only pass it on. Empty if in several places."""
    holders = [variable for variable in program.variables if value in variable.values]
    handovers: list[Node] = []
    for holder in holders:  # which grows meanwhile
        for variable in program.variables:
            passed = [node for node in variable.values if program.resolve(node.stripped()) is holder]
            handovers += passed
            holders += [variable] * (bool(passed) and variable not in holders)
    bodies = (function.node["body"] for function in program.functions.values())
    uses = [
        use
        for body in bodies
        for use, variable in program.uses(body)
        if variable in holders
        and not variable.declarator.contains(use)
        and not any(handover.statement is use.statement for handover in handovers)
    ]
    return uses if len({use.statement for use in uses}) == 1 else []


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
