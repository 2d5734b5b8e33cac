"""Half-precision arithmetic moves to float32.

Scratch tensors that only the vector unit touches simply become float. Any other tensor gets a float twin in a new
buffer, cast up before its first use and, if it was written and is needed, back after its last.

selection.py finds the calls and tensors, retyping.py rewrites those that change in place, and twins.py adds the twins.
"""

from collections.abc import Iterator

from .....core.kinds.arithmetic import NO_UPCAST
from .....core.messages import say
from .....instrument.rewrite.edits import Edit
from ...candidate import Candidate, Situation
from .retyping import retype_calls, retype_scratch
from .selection import TooIntricate, UpcastSelection, select
from .twins import Twins


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the kernel in float32, first with its scratch retyped and then with a twin for every tensor."""
    evidence = situation.evidence
    blamed = next((found for found in (*evidence.findings, *evidence.suspects) if found.kind is NO_UPCAST), None)
    if blamed is None:
        return
    change = say("Cast to float32, compute, and cast back once.")
    for retypes_scratch in (True, False):
        try:
            edits = _edits(select(situation, retypes_scratch))
        except TooIntricate:
            continue
        yield Candidate(NO_UPCAST, blamed.location, blamed.message, change, edits, related=blamed.related)


def _edits(selection: UpcastSelection) -> tuple[Edit, ...]:
    twins = Twins(selection)
    for variable, element in selection.narrow.items():
        if variable not in selection.scratch:
            twins.add(variable, element)
    # Several calls may share a scalar or a buffer, and each asks for the same edit of it.
    return tuple(dict.fromkeys([*retype_scratch(selection), *retype_calls(selection), *twins.edits()]))
