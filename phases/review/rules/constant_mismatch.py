"""Host and kernel each define a constant of one name, with different values.

The host then sizes tiles by one value, and the kernel by another. Define it once, in a header that both
include. Constants in different scopes of one side, which need not agree, are not flagged.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.tiling import (
    TILING,
)
from ....core.messages import say
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node
from ....instrument.dryrun.arithmetic import value_of_literal
from ..rule import Match, Rule, RuleExample
from ..runs.view import Unchecked
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if not program.launches:
        raise Unchecked(say("it is not known which host code serves which kernel"))
    by_name: dict[str, list[tuple[Variable, object]]] = defaultdict(list)
    for variable in program.variables:
        literal = _literal_of(variable)
        if literal and subject.operator.owns(variable.declarator.file.path):
            by_name[variable.name].append((variable, value_of_literal(literal.text)))
    for name, entries in by_name.items():
        on_host = [entry for entry in entries if program.is_host(entry[0].declarator)]
        in_kernel = [entry for entry in entries if entry not in on_host]
        if len(on_host) != 1 or len(in_kernel) != 1:
            continue
        (host, here), (kernel, there) = on_host[0], in_kernel[0]
        if here != there and kernel.scope is None:
            message = say("`{name}` is {here} here and {there} in the kernel.", name=name, here=here, there=there)
            related = (Related(kernel.declarator.location, say("the kernel's definition")),)
            yield Match(host.declarator, message, related)


def _literal_of(variable: Variable) -> Node | None:
    """Returns the number that a constant is defined as."""
    if variable.is_parameter or not variable.qualifiers & {"const", "constexpr"}:
        return None
    value = variable.initialiser
    return value if value and value.kind == "number_literal" else None


RULE = Rule(
    layer="tiling",
    item=say("A symbol means the same on host and kernel"),
    kind=TILING,
    likelihood=6,
    example=RuleExample(
        "host_constants",
        "constexpr int64_t COPIES = 1;",
        "constexpr uint32_t COPIES = 2u;",
    ),
    check=_check,
)
