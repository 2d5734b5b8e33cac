"""A tensor that the kernel adds to, or fills only in part, starts out as zeros."""

from collections.abc import Iterator

from ....core.kinds.memory import POISON_IN_OUTPUT, UNINITIALISED
from ....core.kinds.ordering import CORE_RACE
from ....core.messages import Template, say
from ....core.signature import Mark
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_ZEROED = {"empty": "zeros", "empty_like": "zeros_like", "new_empty": "new_zeros"}
_ATOMIC_ADDITIONS = ("SetAtomicAdd", "AtomicAdd", "asc_atomic_add")
_ADDS = Template("The kernel adds to this tensor, and `{call}` leaves it full of whatever was there before.")
_READS = Template("The kernel reads this tensor first, and `{call}` leaves it full of whatever was there before.")
_SKIPS = Template("The kernel leaves part of it alone, and `{call}` leaves it full of whatever was there before.")


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields zeros for each tensor that the host allocates empty and hands to the kernel."""
    program, evidence = situation.program, situation.evidence
    # Where cores race, as when the kernel clears the output itself, zeros would only hide that.
    if evidence.stopped or any(hazard.is_error for hazard in situation.hazards(CORE_RACE)):
        return
    if any(call.name in _ATOMIC_ADDITIONS for call in program.kernel_calls):
        wording = _ADDS
    elif any(hazard.facts["space"] == "GM" for hazard in situation.hazards(POISON_IN_OUTPUT)):
        wording = _READS
    elif Mark.NEVER_WRITTEN in evidence.signature:
        wording = _SKIPS
    else:
        return
    passed = [program.resolve(argument) for launch in program.launches for argument in launch.arguments]
    values = {value for variable in passed if variable for value in variable.values}
    for file in program.host_files:
        for call in file.root.calls():
            if call.name not in _ZEROED or call.node not in values:
                continue
            zeroed = _ZEROED[call.name]
            yield Candidate(
                UNINITIALISED,
                call.node.location,
                wording(call=call.name),
                say("Allocate it with `{code}`.", code=zeroed),
                (replace(call.function, call.function.text.replace(call.name, zeroed)),),
                is_large=wording is not _ADDS,  # a gap is more often a slip in the kernel
            )
