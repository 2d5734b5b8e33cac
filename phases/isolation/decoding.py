"""Reads from a wrong output which element of an input was really used.

One input gets ascending values that repeat with a prime period, and the others a constant. If the operator works
element by element, the expected output is then a table from position to value, and a wrong value's place in it is
the position that was read, modulo the period. Three periods give the position itself, by the Chinese remainder theorem.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...core.case import RAMP_PERIODS, Case, InputChange
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, Trial

_MOST_INPUTS = 3  # each costs a run for every period
_DECODED_ELEMENTS = 512  # from the first wrong one on
_PERIODIC_RTOL = 1e-5  # equal inputs give equal expected values, but for the order of the reference's sums
_WRONG_RTOL = 1e-2  # more than half precision loses
_CLEAR_LEAD = 4  # a value is identified if the next entry of the table is so many times as far away
_JOINT_PERIOD = math.prod(RAMP_PERIODS)


@dataclass(frozen=True)
class MisreadElement:
    """An element of the output that is made from another position of an input than its own."""

    output_index: int
    input_index: int
    input_name: str


@dataclass(frozen=True)
class _RampRun:
    """The flat output of a run on ascending values, with what it should be."""

    actual: np.ndarray
    expected: np.ndarray
    period: int


def misread_element(backend: Backend, sources: Sources, case: Case) -> MisreadElement | None:
    """Finds an element that is read from the wrong place. Returns None unless the operator is elementwise."""
    positions = [
        position
        for position, tensor in enumerate(case.inputs)
        if tensor.shape == case.main_shape and "float" in tensor.dtype
    ]
    for position in positions[:_MOST_INPUTS]:
        changes = [InputChange("arange", period=period, only=position) for period in RAMP_PERIODS]
        outcomes = backend.replay(sources, case, [Trial(inputs=change, detail=True) for change in changes])
        runs = _elementwise_runs(outcomes, math.prod(case.main_shape))
        if runs and (indices := _decode(runs)):
            return MisreadElement(*indices, input_name=list(outcomes[0].inputs)[position])
    return None


def _elementwise_runs(outcomes: list[Outcome], elements: int) -> list[_RampRun] | None:
    """Returns None unless each expected output repeats with its input's period, as an elementwise operator's does."""
    if elements < 2:
        return None
    runs = []
    for outcome, period in zip(outcomes, RAMP_PERIODS, strict=True):
        if outcome.actual is None or outcome.expected is None or outcome.actual.size != elements:
            return None
        expected = outcome.expected.ravel().astype(np.float64)
        one_period_earlier = expected[: max(elements - period, 0)]
        if not np.allclose(expected[period:], one_period_earlier, rtol=_PERIODIC_RTOL, atol=0, equal_nan=True):
            return None
        runs.append(_RampRun(outcome.actual.ravel().astype(np.float64), expected, period))
    return runs


def _decode(runs: list[_RampRun]) -> tuple[int, int] | None:
    """Returns the index of a wrong element, and that of the input element which it was made from."""
    elements = runs[0].actual.size
    is_wrong = ~np.isclose(runs[0].actual, runs[0].expected, rtol=_WRONG_RTOL, atol=0)
    first_wrong = int(is_wrong.argmax())
    indices = np.arange(first_wrong, min(first_wrong + _DECODED_ELEMENTS, elements))

    read = np.zeros(len(indices), np.int64)  # modulo the joint period
    is_clear = np.ones(len(indices), bool)
    for run in runs:
        table = run.expected[: run.period]
        distances = np.nan_to_num(np.abs(run.actual[indices, None] - table[None, :]), nan=np.inf)
        nearest, second = np.sort(distances, axis=1)[:, :2].T
        is_clear &= nearest < second / _CLEAR_LEAD
        other_periods = _JOINT_PERIOD // run.period
        read += distances.argmin(axis=1) * (other_periods * pow(other_periods, -1, run.period))

    # Of all the positions with these remainders, take the nearest.
    shifts = (read - indices + _JOINT_PERIOD // 2) % _JOINT_PERIOD - _JOINT_PERIOD // 2
    origins = indices + shifts
    is_clear &= (shifts != 0) & (origins >= 0) & (origins < elements)
    # A chance match does not repeat itself in the next element.
    agreeing = np.flatnonzero(is_clear[:-1] & is_clear[1:] & (shifts[:-1] == shifts[1:]))
    if len(agreeing) == 0:
        return None
    return int(indices[agreeing[0]]), int(origins[agreeing[0]])
