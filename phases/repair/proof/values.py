"""Tries a patch on other values and other scalars, and holds what error remains to that of rounding.

What passed before must still pass. An edit of the formula that was found by trial must also give no finite, wrong
result on values of another sign or size. NaN and Inf there are only doubts, since formulas overflow, and so is any
failure under a patch that leaves the formula alone.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ....core.case import Case, Variation
from ....core.trial import Outcome, TestResult
from .challenges import Arena, Attack, Challenge, Tried, attack_of
from .checks import Criterion
from .edit_scope import EditScope, stands_for

_LARGE, _HUGE = 16.0, 256.0
_SMALL = (2.0**-5, 2.0**-10)  # the second brings a variance down to where an epsilon matters
_MOST_INPUTS = 4  # that change sign one at a time
_EPSILON, _VISIBLE_EPSILONS = 1e-3, (0.125, 0.03125)
_SECONDS, _FEWEST = 2.0, 3  # of processor time; so many trials are made however slow the operator is
_COARSEST_METHOD = 2.0**-6  # no approximation of a function that is in use errs by more
_ROOM = 4  # other inputs find a worse place of an approximation than the case did
_MOST_LIMITS, _LARGEST_LIMIT = 4, 1 << 16  # a count that fills UB is no larger


def remaining_error(
    arena: Arena, own: Sequence[Challenge], runs: Sequence[Outcome], scope: EditScope
) -> tuple[Attack, float]:
    """Holds the tests' own inputs to rounding. Also returns the slack that other inputs get.

    An operator may approximate a function on purpose. A patch that leaves the formula alone is allowed the error that
    the operator already had in elements which the patch does not change.
    """
    name = Criterion.REMAINING_ERROR
    judged = [(challenge, run) for challenge, run in zip(own, runs, strict=True) if run.mismatches is not None]
    if not judged:
        return Attack(name.not_checked("the test makes no comparison with a tensor that could be followed")), 0.0
    excessive = [(challenge, run) for challenge, run in judged if run.departure]
    if not excessive:
        return Attack(name.passed("no more than rounding explains")), 0.0
    worst, slack = max(run.departure for _, run in excessive), 0.0
    if not scope.changes_formula and worst <= _COARSEST_METHOD:
        challenges = [challenge for challenge, _ in excessive]
        slack = _ROOM * max(map(_inherited, arena.before(challenges, True), arena.after(challenges, True)))
    if worst <= slack:
        return Attack(name.passed(f"{worst:.2g} of the result, as where the operator was right before")), slack
    check = name.failed(f"{worst:.2g} of the result, which the test accepts and rounding does not explain")
    return Attack(check, counterexamples=[challenge for challenge, _ in excessive]), 0.0


def _inherited(before: Outcome, after: Outcome) -> float:
    if before.actual is None or after.actual is None or after.expected is None:
        return 0.0
    kept = (before.actual == after.actual) & np.isfinite(after.expected)
    if not kept.any() or not after.expected[kept].any():
        return 0.0
    expected = after.expected[kept].astype(np.float64)
    typical = np.median(np.abs(expected[expected != 0]))
    return float((np.abs(after.actual[kept] - expected) / (np.abs(expected) + typical)).max())


def other_values(arena: Arena, model: Challenge, own: Outcome, scope: EditScope, is_replay_sound: bool) -> Attack:
    """`own` is the patched run of the case itself."""
    name, case = Criterion.OTHER_VALUES, model.case
    plan = list(_values(model, list(own.inputs), own.unread))[: _affordable(own)]
    tried = arena.tried([challenge for challenge, _ in plan])
    is_binding = scope.changes_formula and is_replay_sound
    owed = [one for one, (_, is_usual) in zip(tried, plan, strict=True) if is_usual and one.has_wrong_numbers]
    found = attack_of(name, tried, owed if is_binding else [], "other signs, larger and smaller, shifted, and zeros")
    if found.check.passed and not is_replay_sound:
        detail = "the inputs seem to depend on each other, so the reference cannot be trusted for others"
        return Attack(name.not_checked(detail))
    if found.check.passed and tried and all(one.after.status == "invalid" for one in tried):
        return Attack(name.not_checked(case.no_reference or tried[0].after.reason))
    if not tried and scope.changes_formula and any("float" in case.inputs[at].dtype for at in own.unread):
        return Attack(name.not_checked("the recorded reference does not read the inputs themselves"))
    if not tried:
        return Attack(name.passed("there is no input of real numbers to change"))
    return found


def _values(model: Challenge, names: list[str], unread: list[int]) -> Iterator[tuple[Challenge, bool]]:
    """Yields each challenge with whether any right formula can be expected to bear it."""
    case = model.case
    reals = [at for at, tensor in enumerate(case.inputs) if "float" in tensor.dtype and at not in unread]
    if not reals:
        return

    def challenge(label: str, **changes: object) -> Challenge:
        return replace(model, variation=replace(Variation(redraws=True), **changes), label=label)

    yield challenge(f"both signs, {_LARGE:g} times as large", mixes_signs=True, scale=_LARGE), True
    yield challenge(f"{1 / _SMALL[1]:g} times as small", scale=_SMALL[1]), True
    yield challenge("shifted values", shift=2.0), True
    for at in reals[:_MOST_INPUTS]:
        yield challenge(f"both signs in {names[at] if names else 'an input'}", mixes_signs=True, only=at), True
    yield challenge("negative values", shift=2.0, scale=-1.0), True
    yield challenge(f"{_LARGE:g} times as large", scale=_LARGE), True
    yield challenge(f"{1 / _SMALL[0]:g} times as small", scale=_SMALL[0]), True
    sizes = {size for tensor in case.inputs for size in tensor.shape}
    has_far_bound = any(abs(number) > _LARGE / 2 and number not in sizes for number in case.numbers)
    yield challenge(f"both signs, {_HUGE:g} times as large", mixes_signs=True, scale=_HUGE), has_far_bound
    yield challenge("a row of zeros", zero_row=True), False


def other_scalars(
    arena: Arena, model: Challenge, own: Outcome, scope: EditScope, tests: Sequence[TestResult]
) -> Attack | None:
    """Returns None if the call has no scalar that could be varied or that the patch seems to copy."""
    name, case = Criterion.OTHER_SCALARS, model.case
    scalars = {place: value for place, value in enumerate(case.arguments) if isinstance(value, int | float)}
    names = dict(enumerate(own.parameters))
    plan = [
        replace(model, variation=Variation(scalar=(place, other)), label=f"{names.get(place, 'a scalar')}={other:.4g}")
        for place, value in scalars.items()
        for other in _others(value)
    ]
    tried = arena.tried(plan[: _affordable(own)]) if model.is_judged else []
    owed: list[Tried] = []
    for place, value in scalars.items():
        valid = [one for one in tried if _place_of(one) == place and one.after.status != "invalid"]
        # One value may leave the argument's range, as a lower bound that passes the upper. Two seldom do.
        if scope.changes_formula and type(value) is float and all(one.has_wrong_numbers for one in valid):
            owed += valid
        is_shown = any(one.after.passed for one in valid) or _differs_in_tests(case, place, tests)
        if not is_shown and not owed and _is_copied(value, scope):
            detail = f"the patch holds the test's {names.get(place, 'argument')}={value:g} as a number"
            return Attack(name.failed(f"{detail}, and no other value was seen to pass"))
    passing = [one.challenge.label for one in tried if one.after.passed]
    found = attack_of(name, tried, owed, ", ".join(passing) or "none passes, with the patch or without")
    return found if any(one.after.status != "invalid" or one.is_regression for one in tried) else None


def _others(value: float) -> tuple[float, ...]:
    if type(value) is bool:
        return (not value,)
    if type(value) is int:
        return (value + 1,)
    return _VISIBLE_EPSILONS if abs(value) < _EPSILON else (value * 0.8125, value * 1.09375)


def _place_of(one: Tried) -> int | None:
    variation = one.challenge.variation
    return variation.scalar[0] if variation and variation.scalar else None


def _differs_in_tests(case: Case, place: int, tests: Sequence[TestResult]) -> bool:
    calls = [result.case.arguments for result in tests if result.case]
    return any(arguments[place : place + 1] != case.arguments[place : place + 1] for arguments in calls)


def _is_copied(value: float, scope: EditScope) -> bool:
    """Small whole numbers are in every formula, and so match an argument by chance."""
    is_common = abs(value) in (0, 1) or (type(value) is int and abs(value) == 2)
    return not is_common and stands_for(scope.numbers, value)


def _affordable(own: Outcome) -> int:
    return max(_FEWEST, int(_SECONDS / max(own.seconds, 1e-3)))


def outgrows_ub(arena: Arena, case: Case, own: Outcome, baseline: Outcome, numbers: Collection[float]) -> Attack | None:
    """Gives each integer argument the largest values that the source names, one of which may be its limit.

    No reference follows an integer, but none is needed to see that buffers which fitted no longer do.
    """
    if not arena.backend.is_emulated or not 0 < baseline.buffer_bytes < own.buffer_bytes:
        return None
    limits = sorted({int(number) for number in numbers if number <= _LARGEST_LIMIT}, reverse=True)[:_MOST_LIMITS]
    challenges = [
        Challenge(case, Variation(scalar=(place, limit)), f"{name}={limit}", is_judged=False)
        for place, (name, value) in enumerate(zip(own.parameters, case.arguments, strict=False))
        for limit in limits
        if type(value) is int and 1 < value < limit
    ]
    broken = [one for one in arena.tried(challenges) if one.after.ub_excess and one.passed_before]
    return attack_of(Criterion.OTHER_SCALARS, broken, [], "") if broken else None
