"""Scalar code that g++ accepts and the device compiler refuses.

An AI Core has no conversion between a real number and an unsigned variable, no double, and no C library. Convert
through int32_t, compute in float, and take functions such as exp from the vector API.
"""

from collections.abc import Iterator

from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import head_of
from ....instrument.cpp.syntax import Call, Node
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject

_UNSIGNED = ("uint8_t", "uint16_t", "uint32_t", "uint64_t", "size_t", "unsigned", "unsignedint")
_REAL = ("float", "half")
_FUNCTIONS = ("exp", "log", "pow", "tanh", "erf", "sin", "cos", "floor", "ceil")
_OF_THE_C_LIBRARY = {*_FUNCTIONS, *(f"{name}f" for name in (*_FUNCTIONS, "sqrt", "fabs"))}


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    functions = (f.node for f in program.functions.values() if not program.is_host(f.node))
    for node in (node for f in functions if "constexpr" not in head_of(f) for node in f["body"].walk()):
        # Code under a condition of the preprocessor may be for another chip, or for the CPU.
        if (what := _refused(program, node)) and not node.enclosing("preproc_if", "preproc_else", "preproc_elif"):
            yield Match(node, f"The device compiler refuses {what}.")


def _refused(program: Program, node: Node) -> str:
    if node.kind == "call_expression" and (call := Call(node)).name in _OF_THE_C_LIBRARY and not call.receiver:
        return "" if program.callees(call.name, node) else f"{call.name}: a kernel has no C library"
    target, value = _conversion(node)
    source = value and _type_of(program, value)
    if not source:
        return ""
    if "double" in (source, target):
        return "a double in a kernel. Use float"
    if (target in _REAL and source in _UNSIGNED) or (target in _UNSIGNED and source in _REAL):
        return f"a conversion from {source} to {target}. Go through int32_t"
    return ""


def _conversion(node: Node) -> tuple[str, Node | None]:
    if node.kind == "cast_expression":
        return node["type"].compact, node["value"]
    if node.kind == "call_expression" and len((call := Call(node)).arguments) == 1:
        named = call.template_arguments[0] if call.name == "static_cast" and call.template_arguments else call.function
        return named.compact, call.arguments[0]
    return "", None


def _type_of(program: Program, value: Node) -> str | None:
    """Of a variable that is known only at run time. The compiler converts a constant by itself."""
    if value.kind == "parenthesized_expression" and value.children:
        return _type_of(program, value.children[0])
    variable = program.resolve(value)
    if variable is None or variable.is_constant or program.category(variable) not in ("integer", "real"):
        return None
    initialiser = variable.initialiser
    if "const" in variable.qualifiers and initialiser and all(v.is_constant for _, v in program.uses(initialiser)):
        return None
    return program.type_of(variable).compact


RULE = Rule(
    layer="basics",
    item="The device compiler accepts the scalar code",
    kind="not-on-device",
    likelihood=1,
    shows_as=("not-on-device",),  # it never explains a wrong result
    example=Example(
        "arithmetic",
        "uint32_t lanes = n;\nMuls(a, a, alpha + 0.0f * static_cast<float>(lanes), n);\nAdd(a, a, b, n);",
        "int32_t lanes = n;\nMuls(a, a, alpha + 0.0f * static_cast<float>(lanes), n);\nAdd(a, a, b, n);",
    ),
    check=_check,
)
