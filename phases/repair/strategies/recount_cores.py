"""Shares that are rounded up leave the last cores with less than nothing. Only those with work are launched."""

from collections.abc import Iterator

from ....core.kinds.memory import GM_FAULT, GM_READ_OVERRUN, GM_WRITE_OVERRUN, UB_FAULT
from ....core.kinds.ordering import ENDLESS
from ....core.kinds.run import SIGNAL
from ....core.kinds.tiling import CORE_SPLIT
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.rewrite.edits import Edit, insert_after
from ..candidate import Candidate, Situation

# What a core does that starts past the end, and whose length is therefore negative or huge.
_OVERRUNS = (GM_FAULT, GM_WRITE_OVERRUN, GM_READ_OVERRUN, ENDLESS, UB_FAULT, SIGNAL)


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a new count of the cores after each variable that may be their share of the work."""
    program = situation.program
    if not situation.hazards(*_OVERRUNS):
        return
    for cores in dict.fromkeys(program.resolve(launch.blocks.stripped()) for launch in program.launches):
        if cores is None:
            continue
        for share in program.variables:
            if total := _total_shared(program, share, cores):
                yield _recount(cores, share, total)


def _total_shared(program: Program, share: Variable, cores: Variable) -> Variable | None:
    """Returns the total, if `share` is declared beside `cores`, and is computed from an integer and then from it."""
    if share.scope is not cores.scope or not share.declaration.in_block or share.initialiser is None:
        return None
    used = [variable for _, variable in program.uses(share.initialiser)]
    if cores in used[1:] and program.category(used[0]) == "integer":
        return used[0]
    return None


def _recount(cores: Variable, share: Variable, total: Variable) -> Candidate:
    consts = [node for node in cores.declaration.children if node.text == "const"]
    edits = [Edit(node.file.path, node.start, node.end + 1, "") for node in consts]
    edits += insert_after(share.declaration, [f"{cores.name} = ({total.name} + {share.name} - 1) / {share.name};"])
    message = say(
        "With `{share}` rounded up, the last of the `{cores}` cores start past the end.",
        share=share.name,
        cores=cores.name,
    )
    change = say("Launch only the cores that have work.")
    return Candidate(CORE_SPLIT, share.declaration.location, message, change, tuple(edits))
