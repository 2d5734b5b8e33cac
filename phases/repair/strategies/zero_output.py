"""A tensor that the kernel adds to, or fills only in part, starts out as zeros."""

from collections.abc import Iterator

from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_ZEROED = {"empty": "zeros", "empty_like": "zeros_like", "new_empty": "new_zeros"}


def propose(situation: Situation) -> Iterator[Candidate]:
    program, evidence = situation.program, situation.evidence
    adds = any(call.name == "SetAtomicAdd" for call in program.kernel_calls)
    reads_it = any(hazard.facts["global"] for hazard in situation.hazards("uninitialised"))
    is_raced = any(hazard.is_error for hazard in situation.hazards("core-race"))
    if evidence.stopped or not (adds or reads_it or "never-written" in evidence.signature):
        return
    passed = {program.resolve(argument) for launch in program.launches for argument in launch.arguments}
    for call in (call for file in program.host_files for call in file.root.calls() if call.name in _ZEROED):
        if not is_raced and any(variable and call.node in variable.values for variable in passed):
            why = (
                "adds to this tensor" if adds else "reads this tensor first" if reads_it else "leaves part of it alone"
            )
            edit = replace(call.function, call.function.text.replace(call.name, _ZEROED[call.name]))
            message = f"The kernel {why}, and `{call.name}` leaves it full of whatever was there before."
            change = f"Allocate it with `{_ZEROED[call.name]}`."
            yield Candidate("uninitialised", call.node.location, message, change, (edit,), is_large=not adds)
