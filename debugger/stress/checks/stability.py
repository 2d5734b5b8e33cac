"""The same call many times at each size. That tells a race from a limit, and both from a hang."""

import math
from dataclasses import replace

from ....core.case import Shape
from ....core.sample import Sample
from ....core.trial import Conditions, Schedule
from ...report.stress import SizeResult
from ..narrowing import boundary, with_size
from ..session import MOST_ELEMENTS, StressRun

_GROWTH = 4
_ALIGNED = 32  # elements
_PIPES = (1, 2, 3)  # V, MTE2 and MTE3


def check(session: StressRun) -> str:
    base = session.to_vary(unless_fixed=False)[0]
    if session.examples[base.example].fixed or not base.shape:
        _classify(session, base, 0, [_row(session, base, base.shape)])
    for axis in sorted({0, len(base.shape) - 1}) if base.shape and not session.examples[base.example].fixed else ():
        rows: list[SizeResult] = []
        try:
            for shape in _ladder(base.shape, axis):
                rows += [row] if (row := _row(session, base, shape)).runs else []
                if row.hangs:
                    break
        finally:
            _classify(session, base, axis, rows)
    return f"{session.runs} runs at each size" + ", each under another schedule" * session.is_emulated


def _ladder(shape: Shape, axis: int) -> list[Shape]:
    size = _ALIGNED if axis == len(shape) - 1 else 1
    shapes = (with_size(shape, axis, size * _GROWTH**power) for power in range(12))
    return [one for one in shapes if math.prod(one) <= MOST_ELEMENTS // 8] or [shape]


def _runs(session: StressRun, sample: Sample) -> list[Sample]:
    """The emulator repeats itself exactly, so it takes program order first and then other legal ones."""
    if not session.is_emulated:
        return [sample] * session.runs
    seeds = (session.stress.seed * session.runs + run for run in range(1, session.runs))
    # Delays at random seldom add up to a whole tile, so each pipe is also held back for as long as it can be.
    schedules = [Schedule(), *(Schedule("pipe", pipe, pipe % 2 == 0, cache=True) for pipe in _PIPES)]
    schedules += [Schedule("random", seed, seed % 2 == 0, True, True) for seed in seeds]
    return [replace(sample, conditions=Conditions(schedule)) for schedule in schedules[: session.runs]]


def _row(session: StressRun, base: Sample, shape: Shape) -> SizeResult:
    answers = []
    for sample in _runs(session, base.resized(shape)):
        answers += [answer] if (answer := session.ask(sample, again=True)).passes or answer.fails else []
        if answer.verdict not in ("right", "wrong"):  # a hang costs the whole limit, and a refusal will not change
            break
    row = SizeResult(shape, sum(a.passes for a in answers), sum(a.verdict == "hang" for a in answers), len(answers))
    session.stress.stability += [row] * bool(answers)
    return row


def _classify(session: StressRun, base: Sample, axis: int, rows: list[SizeResult]) -> None:
    flaky = next((row for row in rows if 0 < row.passes < row.runs), None)
    first = next((at for at, row in enumerate(rows) if not row.passes), None)
    if flaky and not session.has("race"):
        how = "hangs" if flaky.hangs else "fails"
        message = f"It {how} now and then on the same inputs, as a race does: "
        message += f"at {[*flaky.shape]} it passes {flaky.passes} of {flaky.runs} runs."
        failure = session.report("race", message, base.resized(flaky.shape))
        with session.overtime(5):
            failure.answer = session.ask(base.resized(flaky.shape))
    if flaky or first is None or not base.shape:
        return
    kind = "hang" if rows[first].hangs else "size" if any(row.passes for row in rows[first:]) else "size-limit"
    if session.has(kind):
        return
    sizes = [rows[first - 1].shape[axis] if first else 0, rows[first].shape[axis]]

    def fails(size: int) -> bool:
        answer = session.ask(base.resized(with_size(base.shape, axis, size)))
        sizes[answer.fails] = size
        return answer.fails

    with session.overtime(session.stress.budget / 4):
        is_last = axis == len(base.shape) - 1
        boundary(sizes[0], sizes[1], _ALIGNED if is_last else 1, fails)
        # An operator for aligned sizes only would fail just past any of them.
        if is_last and (
            kind == "hang" or (sizes[0] and session.ask(base.resized(with_size(base.shape, axis, sizes[0] - 1))).passes)
        ):
            boundary(sizes[0], sizes[1], 1, fails)
    where = f"from a size of {sizes[1]} along axis {axis}" + f"; {sizes[0]} passes" * bool(sizes[0])
    message = {
        "hang": f"It hangs {where}.",
        "size-limit": f"It fails in every run, as at a limit, {where}.",
        "size": f"It fails in every run at some sizes and never at others, first {where}.",
    }[kind]
    sample = base.resized(with_size(base.shape, axis, sizes[1]))
    failure = session.report(kind, message, sample)
    with session.overtime(5):
        failure.answer = session.ask(sample)
