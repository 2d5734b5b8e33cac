"""Work divided by the number of cores, with nobody taking the remainder.

Round the share up and shorten the last one, or give the first `total % cores` cores one more. This rule
reads the form of the code, for kernels whose arithmetic cannot be worked through.
"""

from collections.abc import Iterator

from ....core.kinds.memory import NEVER_WRITTEN
from ....core.kinds.tiling import CORE_SPLIT
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.cpp.flow import (
    definitions,
)
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if subject.is_followed and not any(any(run.incomplete_outputs()) for run in subject.whole_dry_runs()):
        return
    operations = [node for file in program.kernel_files for node in file.root.find("binary_expression")]
    # A total that is also reduced, subtracted from or compared may have its remainder taken there.
    operands = [node["left"] for node in operations if node.operator in ("%", "-", "<", ">")]
    operands += [node["right"] for node in operations if node.operator in ("<", ">", ">=")]
    used_otherwise = {program.resolve(operand.stripped()) for operand in operands}
    for division in (node for node in operations if node.operator == "/"):
        total = program.resolve(division["left"].stripped())
        if total and total not in used_otherwise and _is_block_count(program, division["right"]):
            message = say(
                "`{division}` rounds down, and no core takes the rest of `{total}`.",
                division=division.code,
                total=total.name,
            )
            yield Match(division, message)


def _is_block_count(program: Program, divisor: Node) -> bool:
    origins = definitions(program, divisor)
    return bool(origins) and all(origin.stripped().compact.endswith("GetBlockNum()") for origin in origins)


RULE = Rule(
    layer="tiling",
    item=say("A division among cores keeps its remainder"),
    kind=CORE_SPLIT,
    likelihood=5,
    signatures=(Mark.NEVER_WRITTEN, Mark.ONE_CORE_PASSES),
    shows_as=(Mark.NEVER_WRITTEN, NEVER_WRITTEN, Mark.ALL_ZERO),
    example=RuleExample(
        "length",
        "int64_t length = total / GetBlockNum();",
        "int64_t length = total / GetBlockNum(), rest = total % GetBlockNum();",
    ),
    check=_check,
)
