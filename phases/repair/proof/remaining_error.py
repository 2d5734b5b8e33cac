"""Holds the error that remains on the tests' own inputs to that of rounding, however loose the tests are."""

from collections.abc import Sequence

import numpy as np

from ....core.messages import say
from ....core.trial import Outcome
from .challenges import Arena, Attack, Challenge
from .checks import Criterion
from .edit_scope import EditScope

_COARSEST_METHOD = 2.0**-6  # no approximation of a function that is in use errs by more
_ROOM = 4  # other inputs find a worse place of an approximation than the case did


def remaining_error(
    arena: Arena, own: Sequence[Challenge], runs: Sequence[Outcome], scope: EditScope
) -> tuple[Attack, float]:
    """Returns the check, and the slack that other inputs get. `runs` are those of `own` with the patch.

    An operator may approximate a function on purpose. A patch that leaves the formula alone is allowed the error that
    the operator already had in elements which the patch does not change.
    """
    criterion = Criterion.REMAINING_ERROR
    judged = [(challenge, run) for challenge, run in zip(own, runs, strict=True) if run.mismatches is not None]
    if not judged:
        reason = say("the test makes no comparison with a tensor that could be followed")
        return Attack(criterion.not_checked(reason)), 0.0
    excessive = [challenge for challenge, run in judged if run.departure]
    if not excessive:
        return Attack(criterion.passed(say("no more than rounding explains"))), 0.0

    worst = max(run.departure for _, run in judged if run.departure)
    if not scope.changes_formula and worst <= _COARSEST_METHOD:
        before, after = arena.before(excessive, detail=True), arena.after(excessive, detail=True)
        slack = _ROOM * max(map(_inherited_error, before, after))
        if worst <= slack:
            detail = say("{error:.2g} of the result, as where the operator was right before", error=worst)
            return Attack(criterion.passed(detail)), slack
    detail = say("{error:.2g} of the result, which the test accepts and rounding does not explain", error=worst)
    return Attack(criterion.failed(detail), counterexamples=excessive), 0.0


def _inherited_error(before: Outcome, after: Outcome) -> float:
    """Returns the largest error among the elements that the patch leaves as they were.

    It is relative to an element's own size plus the typical element's, as `Outcome.departure` is.
    """
    if before.actual is None or after.actual is None or after.expected is None:
        return 0.0
    unchanged = (before.actual == after.actual) & np.isfinite(after.expected)
    expected = after.expected[unchanged].astype(np.float64)
    if not expected.any():
        return 0.0
    typical = np.median(np.abs(expected[expected != 0]))
    return float((np.abs(after.actual[unchanged] - expected) / (np.abs(expected) + typical)).max())
