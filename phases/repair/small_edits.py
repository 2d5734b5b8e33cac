"""Gathers the small edits of a whole operator, likeliest first."""

from dataclasses import replace

from .candidate import Candidate, Situation
from .mutations import budget, calls, expressions, guards, missing_signals, missing_steps, statements
from .mutations.context import Context
from .origins import made_up_for
from .small_edit import SmallEdit
from .suspects import Suspects

_KINDS_OF_SLIP = (expressions, calls, statements, missing_steps, missing_signals, guards, budget)
_REVIEWED = 0.3
_SUBJECTS = {
    "gm-offset": "The GM offset is wrong",
    "copy-length": "The length of the copy is wrong",
    "tail-alignment": "The last copy moves more than the tail",
    "tile-length": "The length is wrong",
    "core-split": "The cores' ranges do not cover the data exactly once",
    "vector-count": "The number of elements to compute on is wrong",
    "ub-budget": "The tile is sized for less UB than its buffers take",
    "ub-bounds": "The buffer has the wrong size",
    "tiling": "The host's tiling is wrong",
    "output-shape": "The output has the wrong shape",
    "output-type": "The output has the wrong type",
    "launch-arguments": "The kernel gets the wrong arguments",
    "missing-sync": "The synchronisation is wrong",
    "missing-step": "A step is missing",
    "uninitialised": "A value is used before it is set",
    "domain": "A value leaves its domain",
    "atomic-mode": "The store has the wrong mode",
    "logic": "This step is wrong",
}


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
    kind = edit.kind or suspects.kind(edit.node)
    message = f"{_SUBJECTS[kind]}: {edit.mistake}."
    untried = made_up_for(suspects.program, edit.node, edit.edits) if edit.alternatives[0].place == "value" else []
    return Candidate(kind, edit.node.location, message, edit.change, edit.edits, untried=tuple(untried), by_trial=True)
