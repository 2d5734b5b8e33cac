"""A printf or DumpTensor that is always compiled in.

It slows the kernel, and DumpTensor contains a barrier that can hide a race. Remove it, or put it under
#ifdef. A printf under a condition, such as an error message, is not flagged.
"""

from collections.abc import Iterator

from ....core.kinds.run import PROBE_LEFT
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import head_of
from ....instrument.cpp.syntax import Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_PRINTS = ("printf", "PRINTF")
_DUMPS = ("DumpTensor", "DumpAccChkPoint")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for call in subject.program.kernel_calls:
        if call.name not in (*_PRINTS, *_DUMPS):
            continue
        sections = [node for node in call.node.ancestors() if node.kind.startswith("preproc_")]
        is_conditional = not all(map(_is_include_guard, sections))
        is_message = call.name in _PRINTS and call.node.enclosing("if_statement", "case_statement") is not None
        if not is_conditional and not is_message and _may_run(subject.program, call.node):
            yield Match(call.node, say("This {call} is in every build.", call=call.name))


def _may_run(program: Program, node: Node) -> bool:
    """Tells whether the node is in a kernel's entry, or in a function that something calls."""
    function = program.function_of(node)
    if function is None:
        return False
    return bool(program.callers(function)) or "__global__" in head_of(function.node)


def _is_include_guard(section: Node) -> bool:
    match section.text.split(maxsplit=4)[:4]:
        case ["#ifndef", asked, "#define", defined]:
            return asked == defined
    return False


RULE = Rule(
    layer="leftovers",
    item=say("No probe is left in"),
    kind=PROBE_LEFT,
    likelihood=2,
    example=RuleExample(
        "handover",
        "DumpTensor(z, 2, 32);",
        "#ifdef DEBUG_PRECISION\nDumpTensor(z, 2, 32);\n#endif",
    ),
    check=_check,
)
