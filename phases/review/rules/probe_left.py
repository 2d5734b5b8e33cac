"""A printf or DumpTensor that is always compiled in.

It slows the kernel, and DumpTensor contains a barrier that can hide a race. Remove it, or put it under
#ifdef. A printf under a condition, such as an error message, is not flagged.
"""

from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for call in subject.program.kernel_calls:
        if call.name not in ("printf", "PRINTF", "DumpTensor", "DumpAccChkPoint"):
            continue
        sections = [node for node in call.node.ancestors() if node.kind.startswith("preproc_")]
        function = subject.program.function_of(call.node)
        is_guarded = any(not _is_include_guard(node.text) for node in sections)
        is_message = "Dump" not in call.name and call.node.enclosing("if_statement", "case_statement")
        is_used = function and (
            subject.program.callers(function)
            or "__global__" in call.node.file.text[max(function.node.start - 40, 0) : function.node["body"].start]
        )
        if is_used and not is_guarded and not is_message:
            yield Match(call.node, f"This {call.name} is in every build.")


def _is_include_guard(text: str) -> bool:
    words = text[:300].split()
    return words[:1] == ["#ifndef"] and words[2:4] == ["#define", words[1]]


RULE = Rule(
    layer="leftovers",
    item="No probe is left in",
    kind="probe-left",
    likelihood=2,
    example=Example(
        "handover",
        "DumpTensor(z, 2, 32);",
        "#ifdef DEBUG_PRECISION\nDumpTensor(z, 2, 32);\n#endif",
    ),
    check=_check,
)
