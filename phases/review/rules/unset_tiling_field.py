"""The kernel reads a field of the tiling that the host never sets.

The field is then 0. Call its setter before `SaveToBuffer`. Only fields of `TILING_DATA_FIELD_DEF` are looked at.
"""

import re
from collections.abc import Iterator

from ....core.kinds.tiling import TILING
from ....core.messages import say
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_FIELD = re.compile(rb"\bTILING_DATA_FIELD_DEF\s*\(\s*[\w: ]+,\s*(\w+)\s*\)")
_SETTER = re.compile(rb"\bset_(\w*)")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    code = b"\n".join(program.sources.values())
    fields, set_fields = set(_FIELD.findall(code)), set(_SETTER.findall(code))
    # Without SaveToBuffer, the host fills the tiling in another way. A bare `set_` is joined to names by a macro.
    if b"SaveToBuffer" not in code or b"" in set_fields:
        return
    unset = {name.decode() for name in fields - set_fields}
    for access in (node for file in program.kernel_files for node in file.root.find("field_expression")):
        name = access["field"].text
        if name in unset and not re.search(rb"[.>]%b\s*=(?!=)" % name.encode(), code):
            yield Match(
                access, say("The host never calls `set_{name}`, so `{read}` is 0.", name=name, read=access.code)
            )


_DEFINITION = (
    "BEGIN_TILING_DATA_DEF(Plan)\nTILING_DATA_FIELD_DEF(uint32_t, rows);\nTILING_DATA_FIELD_DEF(float, factor);\n"
    "END_TILING_DATA_DEF;\n"
)
_USE = "plan.SaveToBuffer(work, 8);\nMuls(a, a, plan.factor, n);\nAdd(a, a, b, n);"

RULE = Rule(
    layer="tiling",
    item=say("The host sets each field of the tiling that the kernel reads"),
    kind=TILING,
    likelihood=8,
    example=RuleExample(
        "arithmetic",
        f"{_DEFINITION}Plan plan;\nplan.set_rows(1);\n{_USE}",
        f"{_DEFINITION}Plan plan;\nplan.set_rows(1);\nplan.set_factor(alpha);\n{_USE}",
    ),
    check=_check,
)
