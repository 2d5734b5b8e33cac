"""Shares that are rounded up leave the last cores with less than nothing. Only those with work are launched."""

from collections.abc import Iterator

from ....instrument.rewrite.edits import Edit, insert_after
from ..candidate import Candidate, Situation

_OVERRUNS = ("gm-fault", "gm-write-overrun", "gm-read-overrun", "endless", "ub-fault", "crash")


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    launched = {program.resolve(launch.blocks.stripped()) for launch in program.launches}
    for cores in (variable for variable in launched if variable and situation.hazards(*_OVERRUNS)):
        for share in (v for v in program.variables if v.scope is cores.scope and v.declaration.in_block):
            used = [variable for _, variable in program.uses(share.initialiser)] if share.initialiser else []
            if cores not in used[1:] or program.category(used[0]) != "integer":
                continue
            line = f"{cores.name} = ({used[0].name} + {share.name} - 1) / {share.name};"
            fixed = [node for node in cores.declaration.children if node.text == "const"]
            edits = [Edit(node.file.path, node.start, node.end + 1, "") for node in fixed]
            message = f"With `{share.name}` rounded up, the last of the `{cores.name}` cores start past the end."
            change = "Launch only the cores that have work."
            yield Candidate(
                "core-split",
                share.declaration.location,
                message,
                change,
                (*edits, *insert_after(share.declaration, [line])),
            )
