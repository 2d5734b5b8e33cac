"""Work divided by the number of cores, with nobody taking the remainder.

Round the share up and shorten the last one, or give the first `total % cores` cores one more. This rule
reads the form of the code, for kernels whose arithmetic cannot be worked through.
"""

from collections.abc import Iterator

from ....instrument.cpp.flow import definitions
from ..coverage import output_gaps
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if subject.is_followed and not next(output_gaps(subject.runs(whole=True)), None):
        return
    operations = [node for file in program.kernel_files for node in file.root.find("binary_expression")]
    rests = {program.resolve(node["left"].stripped()) for node in operations if node.operator in ("%", "-", "<", ">")}
    rests |= {program.resolve(node["right"].stripped()) for node in operations if node.operator in ("<", ">", ">=")}
    for division in (node for node in operations if node.operator == "/"):
        total = program.resolve(division["left"].stripped())
        origins = [origin.stripped().compact for origin in definitions(program, division["right"])]
        if total and total not in rests and origins and all(origin.endswith("GetBlockNum()") for origin in origins):
            yield Match(division, f"`{division.code}` rounds down, and no core takes the rest of `{total.name}`.")


RULE = Rule(
    layer="tiling",
    item="A division among cores keeps its remainder",
    kind="core-split",
    likelihood=5,
    signatures=("never-written", "one-core-passes"),
    shows_as=("never-written", "all-zero"),
    example=Example(
        "length",
        "int64_t length = total / GetBlockNum();",
        "int64_t length = total / GetBlockNum(), rest = total % GetBlockNum();",
    ),
    check=_check,
)
