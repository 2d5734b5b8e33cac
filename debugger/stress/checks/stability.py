"""The same call many times at each size. That tells a race from a limit, and both from a hang."""

import math
from dataclasses import replace

from ....core.case import Shape
from ....core.kinds.kind import Kind
from ....core.kinds.ordering import HANG
from ....core.kinds.stress import RACE, SIZE, SIZE_LIMIT
from ....core.messages import Message, Template, say
from ....core.pipes import CUBE_STAGES, VECTOR_STAGES, Pipe
from ....core.sample import Sample
from ....core.shrinking import with_size
from ....core.trial import Conditions, Schedule
from ...report.stress import SizeResult
from ..narrowing import Boundary
from ..run import MOST_ELEMENTS, StressRun
from ..sizes import outer_axes

_GROWTH, _MOST_STEPS = 4, 12
_LARGEST = MOST_ELEMENTS // 8  # since each size is run many times
_ALIGNED = 32  # elements, which are whole blocks in any type
_BISECTION_SHARE = 0.25  # of the budget
_RERUN_SECONDS = 5
_BOUNDARY_WORDINGS = {
    HANG: Template("It hangs {where}."),
    SIZE_LIMIT: Template("It fails in every run, as at a limit, {where}."),
    SIZE: Template("It fails in every run at some sizes and never at others, first {where}."),
}


def check(run: StressRun) -> Message:
    """Repeats a call at growing sizes along its first and its last axis, or as it is if it cannot grow."""
    base = run.bases_to_vary(allows_fixed=True)[0]
    if run.example_of(base).fixed or not base.shape:
        _climb(run, base, 0, [base.shape])
    else:
        for axis in outer_axes(base.shape):
            _climb(run, base, axis, _ladder(base.shape, axis))
    if run.is_emulated:
        return say("{runs} runs at each size, each under another schedule", runs=run.repeats)
    return say("{runs} runs at each size", runs=run.repeats)


def _ladder(shape: Shape, axis: int) -> list[Shape]:
    first = _ALIGNED if axis == len(shape) - 1 else 1
    shapes = [with_size(shape, axis, first * _GROWTH**step) for step in range(_MOST_STEPS)]
    return [larger for larger in shapes if math.prod(larger) <= _LARGEST] or [shape]


def _climb(run: StressRun, base: Sample, axis: int, shapes: list[Shape]) -> None:
    """Repeats the call at each shape up to the first that hangs. What that shows is reported even if time runs out."""
    results = []
    try:
        for shape in shapes:
            result = _repeat(run, base, shape)
            if result.runs:
                results.append(result)
                run.stress.stability.append(result)
            if result.hangs:
                break
    finally:
        flaky = next((result for result in results if 0 < result.passes < result.runs), None)
        if flaky:
            _report_race(run, base, flaky)
        elif base.shape:
            _report_boundary(run, base, axis, results)


def _repetitions(run: StressRun, sample: Sample) -> list[Sample]:
    """Returns the runs of one size. The emulator repeats itself exactly, so there each has another legal schedule."""
    if not run.is_emulated:
        return [sample] * run.repeats
    schedules = [Schedule()]
    # Delays at random seldom add up to a whole tile, so each pipe is also held back for as long as it can be.
    for pipe in _pipes_of(run):
        schedules.append(Schedule("pipe", pipe.number, reverse_cores=pipe.number % 2 == 0, cache=True))
    for number in range(1, run.repeats):
        seed = run.stress.seed * run.repeats + number
        schedules.append(Schedule("random", seed, reverse_cores=seed % 2 == 0, overtake=True, cache=True))
    return [replace(sample, conditions=Conditions(schedule)) for schedule in schedules[: run.repeats]]


def _pipes_of(run: StressRun) -> list[Pipe]:
    """Returns the pipes of the kinds of core that the tests have used."""
    if not run.uses_cube:
        return sorted(VECTOR_STAGES, key=lambda pipe: pipe.number)
    has_lanes = any(launch.lanes for launch in run.launches)
    return list(dict.fromkeys((*CUBE_STAGES, *(VECTOR_STAGES if has_lanes else ()))))


def _repeat(run: StressRun, base: Sample, shape: Shape) -> SizeResult:
    answers = []
    for sample in _repetitions(run, base.resized(shape)):
        answer = run.ask(sample, again=True)
        if answer.is_decided:
            answers.append(answer)
        if answer.verdict not in ("right", "wrong"):  # a hang costs the whole limit, and a refusal will not change
            break
    passes = sum(answer.passes for answer in answers)
    hangs = sum(answer.verdict == "hang" for answer in answers)
    return SizeResult(shape, passes=passes, hangs=hangs, runs=len(answers))


def _report_race(run: StressRun, base: Sample, flaky: SizeResult) -> None:
    if run.found(RACE):
        return
    if flaky.hangs:
        wording = Template(
            "It hangs now and then on the same inputs, as a race does: at {shape} it passes {passes} of {runs} runs."
        )
    else:
        wording = Template(
            "It fails now and then on the same inputs, as a race does: at {shape} it passes {passes} of {runs} runs."
        )
    message = wording(shape=list(flaky.shape), passes=flaky.passes, runs=flaky.runs)
    _report(run, RACE, message, base.resized(flaky.shape))


def _report_boundary(run: StressRun, base: Sample, axis: int, results: list[SizeResult]) -> None:
    """Reports the first size at which every run fails, if there is one."""
    first = next((at for at, result in enumerate(results) if not result.passes), None)
    if first is None:
        return
    if results[first].hangs:
        kind = HANG
    elif any(result.passes for result in results[first:]):
        kind = SIZE
    else:
        kind = SIZE_LIMIT
    if run.found(kind):
        return
    boundary = Boundary(passing=results[first - 1].shape[axis] if first else 0, failing=results[first].shape[axis])
    with run.overtime(_BISECTION_SHARE * run.stress.budget):
        _bisect(run, base, axis, boundary, is_hang=kind is HANG)
    if boundary.passing:
        where = say(
            "from a size of {size} along axis {axis}; {passing} passes",
            size=boundary.failing,
            axis=axis,
            passing=boundary.passing,
        )
    else:
        where = say("from a size of {size} along axis {axis}", size=boundary.failing, axis=axis)
    sample = base.resized(with_size(base.shape, axis, boundary.failing))
    _report(run, kind, _BOUNDARY_WORDINGS[kind](where=where), sample)


def _bisect(run: StressRun, base: Sample, axis: int, boundary: Boundary, is_hang: bool) -> None:
    def at_size(size: int) -> Sample:
        return base.resized(with_size(base.shape, axis, size))

    def fails(size: int) -> bool:
        return run.ask(at_size(size)).fails

    if axis == len(base.shape) - 1:
        boundary.bisect(_ALIGNED, fails)
        # An operator for aligned sizes only would fail just past any of them, which is no boundary.
        if not is_hang and not (boundary.passing and run.ask(at_size(boundary.passing - 1)).passes):
            return
    boundary.bisect(1, fails)


def _report(run: StressRun, kind: Kind, message: Message, sample: Sample) -> None:
    with run.overtime(_RERUN_SECONDS):
        run.ask(sample)  # under no schedule of ours, as its reproducer will run
    run.report(kind, message, sample)
