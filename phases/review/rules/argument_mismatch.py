"""The launch's arguments do not fit the kernel's parameters.

Their number differs, a tensor meets a scalar, or a real number meets an integer. Two arguments are then
usually in the wrong order.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.host import LAUNCH_ARGUMENTS
from ....core.messages import say
from ....instrument.cpp.categories import Category
from ....instrument.cpp.launches import KernelLaunch
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Function
from ....instrument.cpp.syntax import Node
from ..rule import Match, Rule, RuleExample
from ..runs.view import Unchecked
from ..subject import ReviewSubject

_DESCRIPTIONS = {"pointer": say("an address"), "integer": say("an integer"), "real": say("a real number")}


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program, compared = subject.program, False
    for launch in program.launches:
        kernels = program.kernels_named(launch.kernel)
        if len(kernels) == 1 and not launch.call.node.enclosing("ERROR"):
            compared = True
            yield from _mismatches(program, launch, kernels[0])
    if not compared:
        raise Unchecked(say("no launch of a kernel that is defined as a plain function was found"))


def _mismatches(program: Program, launch: KernelLaunch, kernel: Function) -> Iterator[Match]:
    related = (Related(kernel.node.location, say("the kernel's parameters")),)
    if len(kernel.parameters) != len(launch.arguments):
        message = say(
            "{kernel} takes {taken} arguments, and this passes {given}.",
            kernel=launch.kernel,
            taken=len(kernel.parameters),
            given=len(launch.arguments),
        )
        yield Match(launch.call.node, message, related)
        return
    for argument, parameter in zip(launch.arguments, kernel.parameters, strict=True):
        given, taken = _declared_category(program, argument), program.category(parameter)
        if parameter and given != taken and given in _DESCRIPTIONS and taken in _DESCRIPTIONS:
            message = say(
                "`{argument}` is {given}, but the kernel takes {taken} there, `{parameter}`.",
                argument=argument.code,
                given=_DESCRIPTIONS[given],
                taken=_DESCRIPTIONS[taken],
                parameter=parameter.name,
            )
            yield Match(argument, message, related)


def _declared_category(program: Program, argument: Node) -> Category:
    """Returns the category of a plain variable whose type is spelled out. A guess would give false alarms."""
    variable = program.resolve(argument)
    if variable is None or argument.kind != "identifier" or variable.type.text == "auto":
        return "other"
    return "pointer" if variable.type.name == "Tensor" else program.category(variable)


RULE = Rule(
    layer="tiling",
    item=say("Launch arguments match the kernel in order and type"),
    kind=LAUNCH_ARGUMENTS,
    likelihood=9,
    example=RuleExample(
        "launch",
        "EXEC_KERNEL_CMD(axpy, blocks, dense, other, z, total, share, scale, tileLength);",
        "uint32_t narrow = tileLength;\nEXEC_KERNEL_CMD(axpy, blocks, dense, other, z, total, share, narrow, scale);",
    ),
    check=_check,
)
