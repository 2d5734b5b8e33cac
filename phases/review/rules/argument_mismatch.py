"""The launch's arguments do not fit the kernel's parameters.

Their number differs, a tensor meets a scalar, or a real number meets an integer. Two arguments are then
usually in the wrong order.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ..rule import Example, Match, Rule, Unchecked
from ..subject import ReviewSubject

_WORDS = {"pointer": "an address", "integer": "an integer", "real": "a real number"}


def _given(program: Program, argument: Node) -> str:
    variable = program.resolve(argument)
    if variable is None or argument.kind != "identifier":
        return "other"
    return (
        "pointer"
        if variable.type.name == "Tensor"
        else program.category(variable)
        if variable.type.text != "auto"
        else "other"
    )


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program, compared = subject.program, False
    for launch in program.launches:
        entries = [f for f in program.functions.values() if f.name == launch.kernel and not program.is_host(f.node)]
        if len(entries) != 1 or launch.call.node.enclosing("ERROR"):
            continue
        compared, parameters = True, entries[0].parameters
        related = (Related(entries[0].node.location, "the kernel's parameters"),)
        if len(parameters) != len(launch.arguments):
            message = f"{launch.kernel} takes {len(parameters)} arguments, and this passes {len(launch.arguments)}."
            yield Match(launch.call.node, message, related)
            continue
        for argument, parameter in zip(launch.arguments, parameters, strict=True):
            given, taken = _given(program, argument), program.category(parameter)
            if parameter and given != taken and given in _WORDS and taken in _WORDS:
                message = f"`{argument.code}` is {_WORDS[given]}, "
                message += f"but the kernel takes {_WORDS[taken]} there, `{parameter.name}`."
                yield Match(argument, message, related)
    if not compared:
        raise Unchecked("no launch of a kernel that is defined as a plain function was found")


RULE = Rule(
    layer="tiling",
    item="Launch arguments match the kernel in order and type",
    kind="launch-arguments",
    likelihood=9,
    example=Example(
        "launch",
        "EXEC_KERNEL_CMD(axpy, blocks, dense, other, z, total, share, scale, tileLength);",
        "uint32_t narrow = tileLength;\nEXEC_KERNEL_CMD(axpy, blocks, dense, other, z, total, share, narrow, scale);",
    ),
    check=_check,
)
