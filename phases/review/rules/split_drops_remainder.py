"""Work divided by the number of cores, with nobody taking the remainder.

Round the share up and shorten the last one, or give the first `total % cores` cores one more.
"""

from collections.abc import Iterator

from ....instrument.flow import definitions
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule

_CORE_COUNTS = frozenset({"GetBlockNum", "GetCoreNum", "GetCoreNumAiv"})


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    operations = [
        node for file in (*program.host_files, *program.kernel_files) for node in file.root.find("binary_expression")
    ]
    for division in (node for node in operations if node.operator == "/"):
        total = program.resolve(division["left"].stripped())
        origins = definitions(program, division["right"])
        if total is None or not any(call.name in _CORE_COUNTS for origin in origins for call in origin.calls()):
            continue
        rests = [node["left"].stripped() for node in operations if node.operator in ("%", "-")]
        if total not in map(program.resolve, rests):
            yield division, f"`{division.code}` rounds down, and no core takes the rest of `{total.name}`."


RULE = Rule("core-split", 5, frozenset({"never-written", "one-core-passes"}), _check)
