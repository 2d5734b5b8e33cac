"""A member or a local is read above the first statement that gives it a value.

It then holds whatever the stack did. Move the assignment above its first use.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.memory import UNSET_VARIABLE
from ....core.messages import say
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_BRANCHES = ("if_statement", "switch_statement", "lambda_expression", "preproc_if", "preproc_ifdef")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    mentions: dict[Variable, list[Node]] = defaultdict(list)
    for function in program.functions.values():
        if "body" in function.node.fields:
            for node, variable in program.uses(function.node["body"]):
                mentions[variable].append(node)
    for variable, nodes in mentions.items():
        if _starts_unset(program, variable) and (match := _first_early_read(program, variable, nodes)):
            yield match


def _starts_unset(program: Program, variable: Variable) -> bool:
    if variable.initialiser or variable.is_parameter or variable.is_global or "static" in variable.qualifiers:
        return False
    # A constructor's list, the host or a macro may give it values that no assignment shows.
    is_only_assigned = all(value.enclosing("assignment_expression") for value in variable.values)
    return is_only_assigned and program.category(variable) in ("integer", "real")


def _first_early_read(program: Program, variable: Variable, nodes: list[Node]) -> Match | None:
    nodes = [node for node in nodes if not variable.declarator.contains(node)]
    assigned = [node for node in nodes if _is_assigned(node)]
    functions = {program.function_of(node) for node in assigned}
    if len(functions) != 1:
        return None
    first = min(assigned, key=lambda node: node.start)
    earlier = [node for node in nodes if node.start < first.start and program.function_of(node) in functions]
    if any(_may_be_written(program, node) for node in earlier):
        return None
    for node in earlier:
        is_certain = all(holder.contains(first) for holder in node.ancestors() if holder.kind in _BRANCHES)
        is_in_one_loop = any(holder.contains(first) for holder in node.ancestors() if holder.kind in LOOPS)
        if is_certain and not is_in_one_loop:
            related = (Related(first.location, say("it is first set here")),)
            message = say(
                "`{name}` is read here, and has no value until line {line:line}.",
                name=variable.name,
                line=first.location,
            )
            return Match(node, message, related)
    return None


def _is_assigned(node: Node) -> bool:
    holder = node.parent
    return bool(holder and holder.kind == "assignment_expression" and holder.operator == "=" and holder["left"] is node)


def _may_be_written(program: Program, node: Node) -> bool:
    """Tells whether its address is taken, or it is passed whole to what may take a reference."""
    holder = node.parent
    if holder is None or holder.kind == "pointer_expression":
        return True
    if holder.kind != "argument_list":
        return False
    if holder.parent is None or holder.parent.kind != "call_expression":
        return True
    call, position = Call(holder.parent), holder.children.index(node)
    if callees := program.callees(call.name, node):
        parameters = [one for callee in callees for one in callee.parameters[position : position + 1] if one]
        return any(_can_write_through(parameter) for parameter in parameters)
    # A kernel API gives a number either as its result or through an argument, and never in both ways.
    return program.is_host(node) or call.node.parent is node.statement


def _can_write_through(parameter: Variable) -> bool:
    return parameter.declarator.kind == "reference_declarator" and "const" not in parameter.qualifiers


RULE = Rule(
    layer="basics",
    item=say("Variables are set before they are read"),
    kind=UNSET_VARIABLE,
    likelihood=10,
    example=RuleExample(
        "length",
        "int64_t left;\nint64_t length = left < share ? left : share;\nleft = total - start;",
        "int64_t left;\nleft = total - start;\nint64_t length = left < share ? left : share;",
    ),
    check=_check,
)
