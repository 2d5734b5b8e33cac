"""The index that a ReduceMax or ReduceMin gives is read as a number and converted.

It is stored as the bits of an integer, which as a float are nearly 0. Read it through ReinterpretCast.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.arithmetic import TYPE_MISMATCH
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_OVER_ALL = ("ReduceMax", "ReduceMin")
_BY_REPEAT = ("WholeReduceMax", "WholeReduceMin")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for reduction in program.kernel_calls:
        if reduction.name not in (*_OVER_ALL, *_BY_REPEAT) or not reduction.arguments:
            continue
        result = program.resolve(reduction.arguments[0])
        for read in program.kernel_calls:
            if (
                read.name != "GetValue"
                or not read.receiver
                or not result
                or program.resolve(read.receiver) is not result
            ):
                continue
            if _reads_index(reduction, read) and _is_converted(program, read.node):
                related = (Related(reduction.node.location, say("the index is stored here")),)
                message = say(
                    "This reads the index from {api} as a real number. It is the bits of an integer, so converting "
                    "it gives 0.",
                    api=reduction.name,
                )
                yield Match(read.node, message, related)


def _reads_index(reduction: Call, read: Call) -> bool:
    last, place = reduction.arguments[-1].compact, read.arguments[0].compact if read.arguments else ""
    is_odd = place == "1" or place.endswith("+1")
    if reduction.name in _OVER_ALL:
        return last == "true" and place == "1"
    if last.endswith("ORDER_ONLY_INDEX"):
        return True
    return not last.endswith("ORDER_ONLY_VALUE") and is_odd != last.endswith("ORDER_INDEX_VALUE")


def _is_converted(program: Program, read: Node) -> bool:
    """Tells whether the value becomes an integer, at once or after a stay in a real variable."""
    if _is_cast_to_integer(read):
        return True
    holder = next((variable for variable in program.variables if read in variable.values), None)
    if holder is None or program.category(holder) == "integer":
        return holder is not None
    return any(
        variable is holder and _is_cast_to_integer(node) for node, variable in program.uses(holder.scope or read)
    )


def _is_cast_to_integer(value: Node) -> bool:
    casts = [node for node in value.ancestors() if node.stripped() is value]
    return any("int" in cast.text[: value.start - cast.start] for cast in casts)


RULE = Rule(
    layer="api",
    item=say("The index of a maximum or minimum is read as bits"),
    kind=TYPE_MISMATCH,
    likelihood=10,
    example=RuleExample(
        "arithmetic",
        "ReduceMax(work, a, work[16], 8, true);\nint32_t at = static_cast<int32_t>(work.GetValue(1));\n"
        "Muls(a, a, alpha, n);\nAdd(a, a, b, n);",
        "ReduceMax(work, a, work[16], 8, true);\nint32_t at = work.ReinterpretCast<int32_t>().GetValue(1);\n"
        "Muls(a, a, alpha, n);\nAdd(a, a, b, n);",
    ),
    check=_check,
)
