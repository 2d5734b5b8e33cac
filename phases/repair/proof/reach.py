"""Checks that every input and argument that had an effect on the output still has one. It needs no reference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ....core.case import Case, Variation
from ....core.messages import listed, say
from ....core.trial import Outcome, TestResult, TestRun
from .challenges import Arena, Attack, Challenge
from .checks import Criterion
from .edit_scope import EditScope

# An argument may matter only for some values, as a bound does, and the test's own may all be zero.
OTHER_VALUES = Variation(redraws=True, mixes_signs=True, scale=16.0)
_OWN_VALUES = Variation()
_ROUNDING = {
    "float32": 2.0**-18,
    "float16": 2.0**-8,
    "bfloat16": 2.0**-6,
}  # what a few steps leave, by the output's type
# By the name of an input or argument: variations that change it, and nothing else.
_Perturbations = dict[str, list[Variation]]
_Runner = Callable[[Sequence[Challenge]], list[Outcome]]


def inputs_reach(
    arena: Arena, case: Case, own: Outcome, scope: EditScope, tests: Sequence[TestResult]
) -> Attack | None:
    """Returns the check, or None if the call has nothing to change. `tests` are the results with the patch."""
    criterion = Criterion.INPUTS_REACH_OUTPUT
    perturbations = _perturbations(case, own, arena.backend.is_emulated)
    if not perturbations:
        return None
    idle = _idle_with_patch(arena, case, perturbations)
    lost = [
        name
        for values in (_OWN_VALUES, OTHER_VALUES)
        for name in _with_effect(arena.before, case, values, idle, needs_output=True)
    ]
    # The faulty formula may have ignored it too. Then another argument of the same value fits the test as well.
    ignored = []
    if scope.changes_formula:
        ignored = [name for name in _used_by_reference(case, own) if name in idle]

    # In the smallest case a right operator may have no use for it, as for the stride between rows where there is one.
    if (lost or ignored) and (larger := _roomiest_case(arena, tests, case)):
        of_larger = _perturbations(larger, own, arena.backend.is_emulated)
        doubtful = {name: changes for name, changes in of_larger.items() if name in lost or name in ignored}
        cleared = _with_effect(arena.after, larger, _OWN_VALUES, doubtful, needs_output=True)
        lost = [name for name in lost if name not in cleared]
        ignored = [name for name in ignored if name not in cleared]

    if scope.changes_formula and not lost:
        lost = _cancelled(arena, case, {name: perturbations[name] for name in perturbations if name not in idle})
    if lost:
        detail = say("{names} no longer has any effect on the output", names=listed(dict.fromkeys(lost), " and "))
        return Attack(criterion.failed(detail), refutes=True)
    if ignored:
        detail = say("{name} has no effect on the output, and the reference uses it", name=ignored[0])
        return Attack(criterion.failed(detail))
    return Attack(criterion.passed(say("all that did before")))


def _idle_with_patch(arena: Arena, case: Case, perturbations: _Perturbations) -> _Perturbations:
    """Returns the perturbations that leave the patched output as it is. One each is tried first, as most show."""
    idle = perturbations
    for values, most in ((_OWN_VALUES, 1), (_OWN_VALUES, None), (OTHER_VALUES, None)):
        tried = {name: changes[:most] for name, changes in idle.items()}
        effective = _with_effect(arena.after, case, values, tried, needs_output=False)
        idle = {name: changes for name, changes in idle.items() if name not in effective}
    return idle


def _cancelled(arena: Arena, case: Case, perturbations: _Perturbations) -> list[str]:
    """Lists the names that did more to the output than round it, and now do no more, as in `0.5f / w * w`."""
    faint = perturbations
    for values, most in ((_OWN_VALUES, 1), (_OWN_VALUES, None), (OTHER_VALUES, None)):
        tried = {name: changes[:most] for name, changes in faint.items()}
        effective = _with_effect(arena.after, case, values, tried, needs_output=False, differ=_beyond_rounding)
        faint = {name: changes for name, changes in faint.items() if name not in effective}
    return _with_effect(arena.before, case, _OWN_VALUES, faint, needs_output=True, differ=_beyond_rounding)


def _in_any_bit(one: Outcome, other: Outcome) -> bool:
    return one.digest != other.digest


def _beyond_rounding(one: Outcome, other: Outcome) -> bool:
    """Tells whether two outputs differ by more than rounding explains. If their samples do not, the rest decides."""
    if [values.shape for _, values in one.samples] != [values.shape for _, values in other.samples]:
        return True
    is_rounded = False
    for (dtype, first), (_, second) in zip(one.samples, other.samples, strict=True):
        if np.array_equal(first, second, equal_nan=dtype in _ROUNDING):
            continue
        finite = np.abs(second[np.isfinite(second)]) if dtype in _ROUNDING else []
        if not len(finite):
            return True
        share = _ROUNDING[dtype]
        if not np.allclose(first, second, rtol=share, atol=share * float(np.median(finite)), equal_nan=True):
            return True
        is_rounded = True
    return not is_rounded and _in_any_bit(one, other)


def _used_by_reference(case: Case, own: Outcome) -> list[str]:
    """Lists the real arguments whose values the reference computes with. 0 and 1 are in any formula."""
    return [
        name
        for name, value in zip(own.parameters, case.arguments, strict=False)
        if type(value) is float and value not in (0, 1) and value in case.numbers
    ]


def _roomiest_case(arena: Arena, tests: Sequence[TestResult], smallest: Case) -> Case | None:
    """Returns the call of the test whose shortest axes are longest, if that is another."""

    def sorted_axes(result: TestResult) -> list[int]:
        return sorted(max((tensor.shape for tensor in result.inputs[-1]), key=math.prod, default=()))

    best = max((result for result in tests if result.is_clean_pass and result.inputs), key=sorted_axes, default=None)
    if best is None or best.test == smallest.test:
        return None
    (results,) = arena.backend.test(arena.patched, [TestRun((best.test,), keep_case=True)])
    cases = (result.case for result in results if result.case)
    return next((case for case in cases if len(case.inputs) == len(smallest.inputs)), None)


def _perturbations(case: Case, own: Outcome, is_emulated: bool) -> _Perturbations:
    """Returns the changes of each input and argument.

    A real device is spared other indices and counts, which could make it fault.
    """
    found: _Perturbations = {}
    for position, (name, tensor) in enumerate(zip(own.inputs, case.inputs, strict=False)):
        if position not in own.written and (is_emulated or "float" in tensor.dtype):
            found[name] = [Variation(nudged=position)]
    for place, (name, value) in enumerate(zip(own.parameters, case.arguments, strict=False)):
        if isinstance(value, int | float) and (is_emulated or type(value) is float):
            found[name] = [Variation(scalar=(place, other)) for other in _other_values(value)]
    return found


def _other_values(value: float) -> tuple[float, ...]:
    if type(value) is bool:
        return (not value,)
    if type(value) is int:
        return value + 1, value - 1, 0
    # A near value, a far smaller one, a negative one and a far larger one, so that a bound bites on either side.
    return value / 2 + 0.3, value / 64, -abs(value) - 1, 64 * (abs(value) + 1)


def _with_effect(
    run: _Runner,
    case: Case,
    values: Variation,
    perturbations: _Perturbations,
    *,
    needs_output: bool,
    differ: Callable[[Outcome, Outcome], bool] = _in_any_bit,
) -> list[str]:
    """Lists the names whose change alters the output on these values. Without `needs_output`, a fault is a change."""
    if not perturbations:
        return []
    plan = [(name, change) for name, changes in perturbations.items() for change in changes]
    variations = [values, *(replace(values, nudged=change.nudged, scalar=change.scalar) for _, change in plan)]
    unchanged, *outcomes = run([Challenge(case, variation, is_judged=False) for variation in variations])

    def is_usable(outcome: Outcome) -> bool:
        has_output = not outcome.reason and not outcome.fatal_kinds
        return outcome.status != "invalid" and (has_output or not needs_output)

    names = []
    for (name, _), outcome in zip(plan, outcomes, strict=True):
        if is_usable(unchanged) and is_usable(outcome) and differ(outcome, unchanged):
            names.append(name)
    return list(dict.fromkeys(names))
