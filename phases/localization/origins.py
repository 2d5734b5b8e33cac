"""Follows a symptom back to the lines that may cause it, where no edit has confirmed one."""

from collections.abc import Set

from ...core.evidence import Evidence
from ...core.finding import Finding, Location, Related
from ...core.kinds.arithmetic import MISSING_STEP, WRONG_STEP
from ...core.kinds.cube import MATMUL_TAIL
from ...core.kinds.memory import NEVER_WRITTEN
from ...core.kinds.tiling import GM_OFFSET, NARROW_FIELD
from ...core.messages import say
from ...instrument.ascendc import api, cube
from ...instrument.cpp.flow import backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call, Node
from ...instrument.probes import DESC_STORE

_COMPUTED = ("binary_expression", "conditional_expression")


def origins_of(program: Program, symptom: Finding, idle_lines: Set[Location] = frozenset()) -> list[Finding]:
    """Returns the nearest arithmetic behind the symptom's call: first in the kernel, and then on the host."""
    call = program.call_at(symptom.location, *api.INSTRUCTIONS, *cube.OBJECT_OPERANDS, *api.SCALAR)
    if call is None:
        return []
    arguments = call.arguments
    if symptom.kind is NARROW_FIELD:
        # A field that overflows is a count or a stride, and has nothing to do with where the tensors start.
        arguments = [node for node in arguments if program.category_of(node) not in ("local", "global")]
    elif symptom.kind is NEVER_WRITTEN or symptom.kind is GM_OFFSET:
        arguments = [node for node in arguments if program.category_of(node) != "local"]
    distances = backward_slice(program, arguments)
    nearest_first = sorted(distances, key=lambda node: distances[node])
    computing = [node for node in nearest_first if not node.spans(symptom.location) and _computes(node)]
    computing = [node for node in computing if node.location not in idle_lines]
    in_kernel = [node for node in computing if not program.is_host(node)]
    on_host = [node for node in computing if program.is_host(node)]
    return [_origin(node, call, symptom) for node in in_kernel[:1] + on_host[:1]]


def missing_tails(program: Program, symptom: Finding) -> list[Finding]:
    """Returns where a Matmul object that stores too much is given a side that is the same for every share."""
    store = program.call_at(symptom.location, *cube.OBJECT_RESULTS)
    if store is None or not symptom.kind.is_about_extent:
        return []
    findings = []
    for call in cube.methods_in(program, *cube.OBJECT_EXTENTS):
        for side in call.arguments[:2]:
            behind = [node for node in backward_slice(program, [side]) if not program.is_host(node)]
            variable = program.resolve(side)
            if variable and variable.values and not any(map(_can_shorten, behind)):
                message = say(
                    "`{side}` is never cut short for the last share, and the {api} at {place:short} stores too much.",
                    side=side.code,
                    api=store.name,
                    place=symptom.location,
                )
                findings.append(Finding(MATMUL_TAIL, "warning", variable.values[-1].location, message))
    return findings


def _can_shorten(node: Node) -> bool:
    return bool(node.calls()) or any(part.operator in ("-", "%") for part in node.find("binary_expression"))


def _origin(node: Node, call: Call, symptom: Finding) -> Finding:
    message = say(
        "`{code}` decides the place or the length of the {api} at {place:short}, which goes wrong.",
        code=node.code,
        api=call.name,
        place=symptom.location,
    )
    related = Related(symptom.location, say("the call that goes wrong"))
    return Finding(symptom.kind, "warning", node.location, message, related=(related,))


def _computes(node: Node) -> bool:
    """Tells whether a node does more than multiply. Tiling often does so through helpers, such as `CeilDiv`."""
    if node.kind == "call_expression" and len(Call(node).arguments) == 2 and not Call(node).receiver:
        return True
    return any(part.operator != "*" for part in node.find(*_COMPUTED))


def is_computed(node: Node) -> bool:
    """Tells whether there is arithmetic in a node."""
    return bool(node.find(*_COMPUTED))


def last_step(evidence: Evidence) -> list[Finding]:
    """Returns the last vector step before the output's probe goes wrong.

    If every step does what it says and the output is wrong, one is missing or is not the one that was meant.
    """
    last = None
    for probe in evidence.probes:
        if probe.matches is False and probe.desc == DESC_STORE:
            if last is None:
                return []
            message = say("This {api} is the last step before the wrong output.", api=last.step)
            return [Finding(WRONG_STEP, "note", last.location, message)]
        if probe.step in api.VECTOR:
            last = probe
    return []


def idle_loops(program: Program) -> list[Finding]:
    """Returns the loops with nothing in them. Beside a wrong output, such a loop has lost its work."""
    loops = [loop for file in program.kernel_files for loop in file.root.find("for_statement")]
    message = say("This loop does nothing.")
    return [Finding(MISSING_STEP, "warning", loop.location, message) for loop in loops if _is_idle(loop["body"])]


def _is_idle(body: Node) -> bool:
    if body.kind != "compound_statement":
        return False
    return all(api.called_by(statement) == "PipeBarrier" for statement in body.children)
