"""Tries a patch on other values of the call's scalar arguments."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ....core.case import Case, Variation
from ....core.messages import NOTHING, Message, listed, say, verbatim
from ....core.trial import Outcome, TestResult
from .challenges import Arena, Attack, Challenge, ChallengeResult, judge_results
from .checks import Criterion
from .edit_scope import EditScope, stands_for
from .values import affordable_trials

_EPSILON = 1e-3  # a smaller argument is lost in rounding, and so would be one near it
_VISIBLE_EPSILONS = (0.125, 0.03125)
_FACTORS = (0.8125, 1.09375)  # near enough to 1 to keep an argument in its range, and exact in half precision
_MOST_LIMITS = 4
_LARGEST_LIMIT = 1 << 16  # a count that fills UB is no larger


def other_scalars(
    arena: Arena, model: Challenge, own: Outcome, scope: EditScope, tests: Sequence[TestResult]
) -> Attack | None:
    """Returns the check, or None if the call has no scalar that could be varied or that the patch seems to copy."""
    case, names = model.case, dict(enumerate(own.parameters))
    scalars = {place: value for place, value in enumerate(case.arguments) if isinstance(value, int | float)}
    plan = [
        replace(model, variation=Variation(scalar=(place, other)), label=_label(names.get(place), other))
        for place, value in scalars.items()
        for other in _other_values(value)
    ]
    results = arena.compare(plan[: affordable_trials(model.case, own)]) if model.is_judged else []

    owed: list[ChallengeResult] = []
    for place, value in scalars.items():
        valid = [result for result in results if _changed_place(result) == place and result.is_valid]
        # One value may leave the argument's range, as a lower bound that passes the upper. Two seldom do.
        if scope.changes_formula and type(value) is float and all(result.has_wrong_numbers for result in valid):
            owed += valid
        has_other_value = any(result.passes for result in valid) or _differs_in_tests(case, place, tests)
        if not has_other_value and not owed and _is_copied(value, scope):
            detail = say(
                "the patch holds the test's {name}={value:g} as a number, and no other value was seen to pass",
                name=names.get(place, say("argument")),
                value=value,
            )
            return Attack(Criterion.OTHER_SCALARS.failed(detail))

    if not any(result.is_valid or result.is_regression for result in results):
        return None
    passing = listed(result.challenge.label for result in results if result.passes)
    summary = passing or say("none passes, with the patch or without")
    return judge_results(Criterion.OTHER_SCALARS, results, owed, summary)


def outgrows_ub(
    arena: Arena, case: Case, *, after: Outcome, before: Outcome, numbers: Collection[float]
) -> Attack | None:
    """Returns a refusal if the patch enlarges the buffers, and they no longer fit at an integer argument's limit.

    The largest `numbers` that the source names are taken for that limit. No reference follows an integer, but none is
    needed to see that buffers which fitted no longer do.
    """
    if not arena.backend.is_emulated or not 0 < before.buffer_bytes < after.buffer_bytes:
        return None
    limits = sorted({int(number) for number in numbers if number <= _LARGEST_LIMIT}, reverse=True)[:_MOST_LIMITS]
    challenges = [
        Challenge(case, Variation(scalar=(place, limit)), verbatim(f"{name}={limit}"), is_judged=False)
        for place, (name, value) in enumerate(zip(after.parameters, case.arguments, strict=False))
        for limit in limits
        if type(value) is int and 1 < value < limit
    ]
    outgrown = [result for result in arena.compare(challenges) if result.after.ub_excess and result.passed_before]
    if not outgrown:
        return None
    return judge_results(Criterion.OTHER_SCALARS, outgrown, owed=[], summary=NOTHING)


def _label(name: str | None, value: float) -> Message:
    if name is None:
        return say("a scalar={value:.4g}", value=value)
    return verbatim(f"{name}={value:.4g}")


def _other_values(value: float) -> tuple[float, ...]:
    if type(value) is bool:
        return (not value,)
    if type(value) is int:
        return (value + 1,)
    if abs(value) < _EPSILON:
        return _VISIBLE_EPSILONS
    return tuple(value * factor for factor in _FACTORS)


def _changed_place(result: ChallengeResult) -> int | None:
    variation = result.challenge.variation
    return variation.scalar[0] if variation and variation.scalar else None


def _differs_in_tests(case: Case, place: int, tests: Sequence[TestResult]) -> bool:
    """Tells whether another test's call has another value for this argument, or none."""
    calls = [result.case.arguments for result in tests if result.case]
    return any(place >= len(arguments) or arguments[place] != case.arguments[place] for arguments in calls)


def _is_copied(value: float, scope: EditScope) -> bool:
    """Tells whether the patch holds this value. Small whole numbers are in every formula, and so match by chance."""
    is_common = abs(value) in (0, 1) or (type(value) is int and abs(value) == 2)
    return not is_common and stands_for(scope.numbers, value)
