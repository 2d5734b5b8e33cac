"""Half-precision arithmetic moves to float32.

The smallest change comes first: another meaning for the name of a type, or the same steps after a cast that is there
already. Otherwise, scratch tensors that only the vector unit touches simply become float. Any other tensor gets a
float twin in a new buffer, cast up before its first use and, if it was written and is needed, back after its last.

selection.py finds the calls and tensors. aliases.py and earlier_cast.py make the small changes, retyping.py rewrites
what changes in place, and twins.py adds the twins.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from .....core.finding import Related
from .....core.kinds.arithmetic import NO_UPCAST
from .....core.messages import say
from .....instrument.rewrite.edits import Edit
from ...candidate import Candidate, Situation
from .aliases import type_choices
from .earlier_cast import casting_first
from .retyping import retype_calls, retype_scratch
from .selection import TooIntricate, UpcastSelection, in_half, select
from .twins import Twins

_MOST_TYPES = 3  # each costs a build


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the small changes, then the kernel with its scratch retyped, and then with a twin for every tensor."""
    evidence = situation.evidence
    blamed = next((found for found in (*evidence.findings, *evidence.suspects) if found.kind is NO_UPCAST), None)
    if blamed is None:
        return
    for choice in islice(type_choices(situation.program, in_half(situation)), _MOST_TYPES):
        message = say("`{name}` is float16 here, so every step that computes in it is rounded.", name=choice.name)
        related = (Related(blamed.location, say("the rounding does most harm here")),)
        change = say("Make `{name}` float.", name=choice.name)
        yield Candidate(NO_UPCAST, choice.places[0].location, message, change, choice.edits, related=related)
    with suppress(TooIntricate):
        edits, change = casting_first(select(situation, False)), say("Cast to float32 first, and compute there.")
        yield Candidate(NO_UPCAST, blamed.location, blamed.message, change, edits, related=blamed.related)
    change = say("Cast to float32, compute, and cast back once.")
    for retypes_scratch in (True, False):
        try:
            edits = _edits(select(situation, retypes_scratch))
        except TooIntricate:
            continue
        yield Candidate(NO_UPCAST, blamed.location, blamed.message, change, edits, related=blamed.related)


def _edits(selection: UpcastSelection) -> tuple[Edit, ...]:
    twins = Twins(selection)
    results = {selection.program.base_of(vector.tensors[0]) for vector in selection.calls}
    # The operands come first, so that a result can take over the buffer of one.
    for variable in sorted(selection.narrow, key=lambda variable: variable in results):
        if variable not in selection.scratch:
            twins.add(variable, selection.narrow[variable])
    # Several calls may share a scalar or a buffer, and each asks for the same edit of it.
    return tuple(dict.fromkeys([*retype_scratch(selection), *retype_calls(selection), *twins.edits()]))
