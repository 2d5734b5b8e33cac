"""Checks that every input and argument that had an effect on the output still has one. It needs no reference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from ....core.case import Case, Variation
from ....core.trial import Outcome, TestResult, TestRun
from .challenges import Arena, Attack, Challenge
from .checks import Criterion
from .edit_scope import EditScope

_NAME = Criterion.INPUTS_REACH_OUTPUT
# An argument may matter only for some values, as a bound does, and the test's own may all be zero.
OTHER_VALUES = Variation(redraws=True, mixes_signs=True, scale=16.0)
_Probe = Callable[[Variation], list[Variation]]  # from a call, those that differ in one input or argument


def inputs_reach(
    arena: Arena, case: Case, own: Outcome, scope: EditScope, tests: Sequence[TestResult]
) -> Attack | None:
    """Returns None if the call has nothing to change. `tests` are the results with the patch."""
    probes = _probes(case, own, arena.backend.is_emulated)
    if not probes:
        return None
    idle = probes
    for base, most in ((Variation(), 1), (Variation(), None), (OTHER_VALUES, None)):
        idle = {name: idle[name] for name, seen in _effects(arena.after, case, base, idle, most).items() if not seen}
    lost = [
        name
        for base in (Variation(), OTHER_VALUES)
        for name, seen in _effects(arena.before, case, base, idle, None, needs_output=True).items()
        if seen
    ]
    # The faulty formula may have ignored it too. Then another argument of the same value fits the test as well.
    scalars = zip(own.parameters, case.arguments, strict=False)
    used = [name for name, x in scalars if type(x) is float and x not in (0, 1) and x in case.numbers]
    ignored = [name for name in used if name in idle and scope.changes_formula]
    # In the smallest case a right operator may have no use for it, as for the stride between rows where there is one.
    if (lost or ignored) and (larger := _roomiest_case(arena, tests, case)):
        probes = _probes(larger, own, arena.backend.is_emulated)
        probes = {name: probe for name, probe in probes.items() if name in lost + ignored}
        seen = _effects(arena.after, larger, Variation(), probes, None, needs_output=True)
        lost = [name for name in lost if not seen.get(name)]
        ignored = [name for name in ignored if not seen.get(name)]
    if lost:
        detail = f"{' and '.join(dict.fromkeys(lost))} no longer has any effect on the output"
        return Attack(_NAME.failed(detail), refutes=True)
    if ignored:
        return Attack(_NAME.failed(f"{ignored[0]} has no effect on the output, and the reference uses it"))
    return Attack(_NAME.passed("all that did before"))


def _roomiest_case(arena: Arena, tests: Sequence[TestResult], smallest: Case) -> Case | None:
    """Returns the call of the test whose shortest axes are longest, if that is another."""

    def axes(result: TestResult) -> list[int]:
        return sorted(max((tensor.shape for tensor in result.inputs[-1]), key=math.prod, default=()))

    best = max((result for result in tests if result.is_clean_pass and result.inputs), key=axes, default=None)
    if best is None or best.test == smallest.test:
        return None
    (results,) = arena.backend.test(arena.patched, [TestRun((best.test,), keep_case=True)])
    return next((r.case for r in results if r.case and len(r.case.inputs) == len(smallest.inputs)), None)


def _probes(case: Case, own: Outcome, is_emulated: bool) -> dict[str, _Probe]:
    """A real device is spared other indices and counts, which could make it fault."""
    probes: dict[str, _Probe] = {}
    for at, (name, tensor) in enumerate(zip(own.inputs, case.inputs, strict=False)):
        if at not in own.written and (is_emulated or "float" in tensor.dtype):
            probes[name] = lambda base, at=at: [replace(base, nudged=at)]
    for place, (name, value) in enumerate(zip(own.parameters, case.arguments, strict=False)):
        if isinstance(value, int | float) and (is_emulated or type(value) is float):
            others = [(place, other) for other in _others(value)]
            probes[name] = lambda base, others=others: [replace(base, scalar=other) for other in others]
    return probes


def _others(value: float) -> tuple[float, ...]:
    if type(value) is bool:
        return (not value,)
    if type(value) is int:
        return value + 1, value - 1, 0
    return value / 2 + 0.3, value / 64, -abs(value) - 1, 64 * (abs(value) + 1)


def _effects(
    run: Callable[[Sequence[Challenge]], list[Outcome]],
    case: Case,
    base: Variation,
    probes: dict[str, _Probe],
    most: int | None,
    needs_output: bool = False,
) -> dict[str, bool]:
    """Tells for each probe whether the output changes. Without `needs_output`, a fault is a change too."""
    if not probes:
        return {}
    plan = [(name, variation) for name, probe in probes.items() for variation in probe(base)[:most]]
    variations = [base, *(variation for _, variation in plan)]
    first, *others = run([Challenge(case, variation, is_judged=False) for variation in variations])
    seen = dict.fromkeys(probes, False)
    for (name, _), outcome in zip(plan, others, strict=True):
        is_valid = "invalid" not in (first.status, outcome.status)
        if is_valid and (not needs_output or all(map(_has_output, (first, outcome)))):
            seen[name] |= outcome.digest != first.digest
    return seen


def _has_output(outcome: Outcome) -> bool:
    return not outcome.reason and not any(hazard.fatal for hazard in outcome.hazards)
