"""Host and kernel each define a constant of one name, with different values.

The host then sizes tiles for something else than the kernel does. Define it once, in a header that both
include. Constants in different scopes of one side, which need not agree, are not flagged.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.cpp.program import Variable
from ....instrument.dryrun.expressions import number
from ..rule import Example, Match, Rule, Unchecked
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if not program.launches:
        raise Unchecked("it is not known which host code serves which kernel")
    found: dict[str, list[tuple[Variable, object]]] = defaultdict(list)
    for variable in program.variables:
        value = variable.initialiser
        if (
            variable.qualifiers & {"const", "constexpr"}
            and not variable.is_parameter
            and subject.operator.owns(variable.declarator.file.path)
            and value
            and value.kind == "number_literal"
        ):
            found[variable.name].append((variable, number(value.text)))
    for name, entries in found.items():
        sides = {program.is_host(variable.declarator): (variable, value) for variable, value in entries}
        if len(entries) == len(sides) == 2 and sides[True][1] != sides[False][1] and sides[False][0].scope is None:
            (host, here), (kernel, there) = sides[True], sides[False]
            related = (Related(kernel.declarator.location, "the kernel's definition"),)
            yield Match(host.declarator, f"`{name}` is {here} here and {there} in the kernel.", related)


RULE = Rule(
    layer="tiling",
    item="A symbol means the same on host and kernel",
    kind="tiling",
    likelihood=6,
    example=Example(
        "host_constants",
        "constexpr int64_t COPIES = 1;",
        "constexpr uint32_t COPIES = 2u;",
    ),
    check=_check,
)
