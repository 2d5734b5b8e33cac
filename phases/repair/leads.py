"""Where one case has several faults, no single edit mends it. One that removes a fault still shows in the result."""

from collections.abc import Iterable

from ...core.trial import Outcome
from .side_effects import blemishes
from .small_edit import SmallEdit

_FEWER = 0.75  # of the wrong elements
_RARE_SLIP = 3.0


def promise(outcome: Outcome, faulty: Outcome) -> float | None:
    """Lower is better, on the scale of an edit's unlikeliness. None if the edit is no step forward."""
    if outcome.status != "fail" or outcome.mismatches is None or faulty.expected is None:
        return None
    if outcome.is_hazardous or outcome.non_finite > faulty.non_finite:
        return None
    if faulty.is_hazardous and not outcome.non_finite:
        return 2 * outcome.mismatches / faulty.expected.size
    if not faulty.mismatches:  # the test fails for something that these figures do not show
        return None
    left = outcome.mismatches / faulty.mismatches
    return 2 * left if left < _FEWER else 2.0 if faulty.non_finite and not outcome.non_finite else None


def best_lead(examined: Iterable[tuple[SmallEdit, Outcome]], faulty: Outcome) -> SmallEdit | None:
    """Many far-fetched edits stop a crash or fill a gap with nonsense, so those must also put elements right."""
    for edit, outcome in examined:
        puts_right = (outcome.mismatches or 0) < _FEWER * (faulty.mismatches or 0)
        if (puts_right or (edit.slip < _RARE_SLIP and edit.kind != "missing-step")) and blemishes(outcome, faulty) == 0:
            return edit
    return None
