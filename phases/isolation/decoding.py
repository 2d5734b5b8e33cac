"""Reads from a wrong output which element of an input was really used.

One input gets ascending values that repeat with a prime period, and the others a constant. If the operator works
element by element, the expected output is then a table from position to value, and a wrong value's place in it is
the position that was read, modulo the period. Three periods give the position itself.
"""

import math

import numpy as np

from ...core.case import RAMP_PERIODS, Case, InputChange
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, Trial

_MOST_INPUTS = 3
_CANDIDATES = 512


def misread_element(backend: Backend, sources: Sources, case: Case) -> str | None:
    alike = [at for at, tensor in enumerate(case.inputs) if tensor.shape == case.main_shape and "float" in tensor.dtype]
    for position in alike[:_MOST_INPUTS]:
        changes = [InputChange("arange", period=period, only=position) for period in RAMP_PERIODS]
        outcomes = backend.replay(sources, case, [Trial(inputs=change, detail=True) for change in changes])
        if found := _decode(outcomes, math.prod(case.main_shape)):
            name = list(outcomes[0].inputs)[position]
            return f"output element {found[0]} is made from element {found[1]} of `{name}`"
    return None


def _decode(outcomes: list[Outcome], elements: int) -> tuple[int, int] | None:
    lookups = []
    for outcome, period in zip(outcomes, RAMP_PERIODS, strict=True):
        if outcome.actual is None or outcome.expected is None or outcome.actual.size != elements:
            return None
        actual, expected = outcome.actual.ravel().astype(np.float64), outcome.expected.ravel().astype(np.float64)
        if not np.allclose(expected[period:], expected[: max(elements - period, 0)], 1e-5, 0, equal_nan=True):
            return None
        lookups.append((actual, expected, period))
    actual, expected, _ = lookups[0]
    first = int((~np.isclose(actual, expected, 1e-2, 0)).argmax())
    chosen = np.arange(first, min(first + _CANDIDATES, elements))
    read, is_clear = np.zeros(len(chosen), np.int64), np.ones(len(chosen), bool)
    whole = math.prod(RAMP_PERIODS)
    for actual, expected, period in lookups:
        distances = np.nan_to_num(np.abs(actual[chosen, None] - expected[None, :period]), nan=np.inf)
        if distances.shape[1] < 2:
            return None
        nearest, second = np.sort(distances, axis=1)[:, :2].T
        is_clear &= nearest < second / 4
        read += distances.argmin(axis=1) * (whole // period * pow(whole // period, -1, period))
    shifts = (read - chosen + whole // 2) % whole - whole // 2
    is_clear &= (shifts != 0) & (chosen + shifts >= 0) & (chosen + shifts < elements)
    # A chance match does not repeat itself in the next element.
    agreeing = np.flatnonzero(is_clear[:-1] & is_clear[1:] & (shifts[:-1] == shifts[1:]))
    return (int(chosen[agreeing[0]]), int((chosen + shifts)[agreeing[0]])) if len(agreeing) else None
