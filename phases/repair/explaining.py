"""Turns a mutation into a candidate: names its kind, words it, and finds the lines that it may only make up for."""

from ...core.finding import Related
from ...core.messages import say
from ...instrument.cpp.flow import backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from .candidate import Candidate, Situation, together
from .mutations.mutation import Mutation
from .roles import Roles

_MOST_LINES = 2
_MOST_HANDOVERS = 6  # enough to get from a kernel's helper to the host's tiling


def as_candidate(mutation: Mutation, situation: Situation) -> Candidate:
    if mutation.parts:
        return together([as_candidate(part, situation) for part in mutation.parts])
    program = situation.program
    kind = mutation.kind or Roles(program).kind_of_mistake(mutation.node, situation.evidence)
    assert kind.mutation_wording, f"{kind.name} has no wording for a mutation"
    wording = mutation.describe()
    return Candidate(
        kind,
        mutation.node.location,
        message=kind.mutation_wording(mistake=wording.mistake),
        change=wording.change,
        edits=mutation.edits,
        untried=tuple(_made_up_for(program, mutation)),
        by_trial=True,
    )


def _made_up_for(program: Program, mutation: Mutation) -> list[Related]:
    """Returns the other lines that may hold the real mistake.

    A mutation that corrects a number may only make up for a mistake where it is computed, or where it is used.
    """
    if mutation.choices[0].place != "value":
        return []
    edited = _edited_value(program, mutation)
    if program.category_of(edited) not in ("integer", "real"):
        return []
    found = {}
    for use in _uses(program, edited):
        found[use.location] = say("this uses `{code}`, which the patch corrects", code=use.code)
    distances = backward_slice(program, [edited], limit=_MOST_HANDOVERS)
    # Tiling is the commonest source of a wrong number.
    for source in sorted(distances, key=lambda node: (not program.is_host(node), distances[node])):
        if _decides(program, source) and not edited.statement.spans(source.location):
            found[source.location] = say("`{code}` goes into what the patch corrects", code=source.code)
    return [Related(location, message) for location, message in found.items()][:_MOST_LINES]


def _edited_value(program: Program, mutation: Mutation) -> Node:
    """Returns the innermost part of the mutation's node that holds all its edits, and names a variable."""
    start, end = min(edit.start for edit in mutation.edits), max(edit.end for edit in mutation.edits)
    holders = [node for node in mutation.node.walk() if node.start <= start and end <= node.end and program.uses(node)]
    return holders[-1] if holders else mutation.node


def _decides(program: Program, value: Node) -> bool:
    is_defined_on_the_host = program.is_host(value) and value.statement.kind == "declaration"
    return is_defined_on_the_host or bool(value.find("binary_expression", "conditional_expression"))


def _uses(program: Program, value: Node) -> list[Node]:
    """Returns where a value ends up, past variables that only pass it on, if that is in a single statement."""
    pending = [variable for variable in program.variables if value in variable.values]
    holders, handovers = set(pending), set()
    while pending:
        holder = pending.pop()
        for variable in program.variables:
            passed = [node for node in variable.values if program.resolve(node.stripped()) is holder]
            handovers.update(node.statement for node in passed)
            if passed and variable not in holders:
                holders.add(variable)
                pending.append(variable)
    uses = []
    for function in program.functions.values():
        for use, variable in program.uses(function.node["body"]):
            if variable in holders and not variable.declarator.contains(use) and use.statement not in handovers:
                uses.append(use)
    return uses if len({use.statement for use in uses}) == 1 else []
