"""Scalar code that g++ accepts and the device compiler refuses.

An AI Core has no conversion between a real number and an unsigned variable, no double, and no C library. Convert
through int32_t, compute in float, and take functions such as exp from the vector API.
"""

from collections.abc import Iterator

from ....core.chips import A950
from ....core.kinds.run import NOT_ON_DEVICE
from ....core.messages import Message, say
from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import head_of
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..runs.view import Unchecked
from ..subject import ReviewSubject

_UNSIGNED = ("uint8_t", "uint16_t", "uint32_t", "uint64_t", "size_t", "unsigned", "unsignedint")
_REAL = ("float", "half")
_FUNCTIONS = ("exp", "log", "pow", "tanh", "erf", "sin", "cos", "floor", "ceil")
_OF_THE_C_LIBRARY = {*_FUNCTIONS, *(f"{name}f" for name in (*_FUNCTIONS, "sqrt", "fabs"))}


def _check(subject: ReviewSubject) -> Iterator[Match]:
    if subject.chip.architecture is A950:
        raise Unchecked(say("what the compiler refuses is known only for A2 and A3"))
    program = subject.program
    for function in program.functions.values():
        if program.is_host(function.node) or "constexpr" in head_of(function.node):
            continue
        for node in function.node["body"].walk():
            refusal = _refusal(program, node)
            # Code under a condition of the preprocessor may be for another chip, or for the CPU.
            if refusal and not node.enclosing("preproc_if", "preproc_else", "preproc_elif"):
                yield Match(node, refusal)


def _refusal(program: Program, node: Node) -> Message | None:
    if node.kind == "call_expression" and (call := Call(node)).name in _OF_THE_C_LIBRARY and not call.receiver:
        if program.callees(call.name, node) or program.visible(call.name, node):
            return None
        return say("The device compiler refuses {function}: a kernel has no C library.", function=call.name)
    target, value = _conversion(node)
    source = _type_of(program, value) if value else None
    if not source:
        return None
    if "double" in (source, target):
        return say("The device compiler refuses a double in a kernel. Use float.")
    if (target in _REAL and source in _UNSIGNED) or (target in _UNSIGNED and source in _REAL):
        return say(
            "The device compiler refuses a conversion from {source} to {target}. Go through int32_t.",
            source=source,
            target=target,
        )
    return None


def _conversion(node: Node) -> tuple[str, Node | None]:
    """Returns the type and the value of a cast, in any of its three spellings."""
    if node.kind == "cast_expression":
        return node["type"].compact, node["value"]
    if node.kind == "call_expression" and len((call := Call(node)).arguments) == 1:
        named = call.template_arguments[0] if call.name == "static_cast" and call.template_arguments else call.function
        return named.compact, call.arguments[0]
    return "", None


def _type_of(program: Program, value: Node) -> str | None:
    """Returns the type of a variable that is known only at run time. The compiler converts a constant by itself."""
    if value.kind == "parenthesized_expression" and value.children:
        return _type_of(program, value.children[0])
    variable = program.resolve(value)
    if variable is None or variable.is_constant or program.category(variable) not in ("integer", "real"):
        return None
    initialiser = variable.initialiser
    if (
        "const" in variable.qualifiers
        and initialiser
        and all(used.is_constant for _, used in program.uses(initialiser))
    ):
        return None
    return program.type_of(variable).compact


RULE = Rule(
    layer="basics",
    item=say("The device compiler accepts the scalar code"),
    kind=NOT_ON_DEVICE,
    likelihood=1,
    shows_as=(NOT_ON_DEVICE,),  # it never explains a wrong result
    example=RuleExample(
        "arithmetic",
        "uint32_t lanes = n;\nMuls(a, a, alpha + 0.0f * static_cast<float>(lanes), n);\nAdd(a, a, b, n);",
        "int32_t lanes = n;\nMuls(a, a, alpha + 0.0f * static_cast<float>(lanes), n);\nAdd(a, a, b, n);",
    ),
    check=_check,
)
