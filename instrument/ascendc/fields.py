"""Finds the values that a kernel gives to a field of one of the vendor's structures."""

from ..cpp.program import Program
from ..cpp.syntax import Call, Node


def values_of_field(program: Program, parameters: Node, position: int | None, name: str) -> list[Node]:
    """Returns whatever may become one field of this structure, also in a function that makes it."""
    found = []
    values = _settings(program, parameters)
    for value in values:  # which grows meanwhile
        assigned = value.parent.get("left") if value.parent and value.parent.operator == "=" else None
        if assigned and assigned.kind == "field_expression" and program.resolve(assigned) is None:
            found += [value] if assigned.name == name else []
        elif value.kind == "call_expression" and (makers := program.callees(Call(value).name, value)):
            results = [result for maker in makers for result in maker.results]
            values += [origin for result in results for origin in _settings(program, result) if origin not in values]
        elif position is not None:
            fields = value.get("value") or value.get("arguments") or value
            if fields.kind in ("initializer_list", "argument_list") and len(fields.children) > max(position, 1):
                found.append(fields.children[position])
    return found


def _settings(program: Program, structure: Node) -> list[Node]:
    """Returns the expressions that make a structure or set a field of it, past the variables that pass it on."""
    found, seen, pending = [], set(), [structure]
    while pending:
        node = pending.pop()
        assigned = node.parent.get("left") if node.parent and node.parent.operator == "=" else None
        variable = program.resolve(node.stripped())
        if variable is None or (assigned and program.resolve(assigned) is None):
            found.append(node)
        elif variable not in seen:
            seen.add(variable)
            pending += variable.values
    return found
