"""Gathers the small edits of a whole operator, likeliest first."""

from dataclasses import replace

from ...core.kinds.kind import kind_named
from .candidate import Candidate, Situation
from .compensation import made_up_for
from .mutations import budget, calls, expressions, guards, missing_signals, missing_steps, statements
from .mutations.context import Context
from .small_edit import SmallEdit
from .suspects import Suspects

_KINDS_OF_SLIP = (expressions, calls, statements, missing_steps, missing_signals, guards, budget)
_REVIEWED = 0.3


def small_edits(situation: Situation, suspects: Suspects) -> list[SmallEdit]:
    context, edits = Context(situation, suspects), []
    for edit in (edit for kind in _KINDS_OF_SLIP for edit in kind.edits(context)):
        suspicion = 0.0 if edit.is_called_for else suspects.cost(edit.node)
        if suspicion is not None:
            suspicion = min(suspicion, missing_steps.OF_A_GAP) if edit.kind == "missing-step" else suspicion
            edits.append(
                replace(edit, suspicion=suspicion, slip=edit.slip - _REVIEWED * suspects.is_reviewed(edit.node))
            )
    unique: dict[tuple[object, ...], SmallEdit] = {}
    for edit in sorted(edits, key=lambda edit: edit.cost):
        unique.setdefault(tuple((a.target, a.place, "".join(a.text.split())) for a in edit.alternatives), edit)
    return list(unique.values())


def as_candidate(edit: SmallEdit, suspects: Suspects) -> Candidate:
    kind = kind_named(edit.kind or suspects.kind(edit.node))
    assert kind.mutation_wording
    message = kind.mutation_wording(mistake=edit.mistake)
    untried = made_up_for(suspects.program, edit.node, edit.edits) if edit.alternatives[0].place == "value" else []
    return Candidate(kind, edit.node.location, message, edit.change, edit.edits, untried=tuple(untried), by_trial=True)
