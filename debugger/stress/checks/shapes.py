"""Sizes at the edges of blocks, repeats, tiles, cores and instruction fields; other core counts; strided inputs."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ....core.case import Shape
from ....core.chips import CHIPS, DEFAULT_CHIP, Chip, find_chip
from ....core.kinds.host import NON_CONTIGUOUS
from ....core.kinds.kind import Kind
from ....core.kinds.ordering import HANG
from ....core.kinds.stress import (
    BROADCAST,
    CORE_COUNT,
    EMPTY_INPUT,
    EXACT_MULTIPLE,
    IMPRECISE,
    RACE,
    RAGGED_SIZE,
    SINGLE_ELEMENT,
    SIZE,
    STORAGE_OFFSET,
)
from ....core.messages import Message, Template, say
from ....core.sample import Answer, MemoryLayout, Operand, Sample
from ....core.shrinking import with_size
from ....core.trial import Conditions
from ..narrowing import cause_of, narrow, narrow_beside
from ..run import NotApplicable, StressRun
from ..sizes import (
    BLOCKS_PER_REPEAT,
    block_elements,
    has_tail,
    large_shapes,
    other_sides,
    outer_axes,
    small_shapes,
    spanning_shapes,
)

_LAYOUTS: dict[MemoryLayout, tuple[Kind, Template]] = {
    "transposed": (NON_CONTIGUOUS, Template("It fails where {name} is a transposed view: {detail}.")),
    "sliced": (NON_CONTIGUOUS, Template("It fails where {name} takes every other element of its storage: {detail}.")),
    "padded": (NON_CONTIGUOUS, Template("It fails where {name} has gaps between its rows: {detail}.")),
    "offset": (STORAGE_OFFSET, Template("It fails where {name} starts one element into its storage: {detail}.")),
    "expanded": (NON_CONTIGUOUS, Template("It fails where {name} is expanded, with a stride of 0: {detail}.")),
}
# A virtual NPU may have any number of cores: these are one, a prime, and half of a chip.
_VIRTUAL_CORES = (1, 7, 20)
_MOST_CAUSES = 4  # each is narrowed, which takes a good part of the budget
_DIAGNOSIS_SECONDS = 2


def check(run: StressRun) -> Message:
    """Tries strided inputs on every base, and other sizes on those whose shapes can be varied."""
    all_bases = run.bases_to_vary(allows_fixed=True)
    for base in all_bases:
        _try_layouts(run, base)
    try:
        bases = run.bases_to_vary()
    except NotApplicable as refusal:
        for base in all_bases:
            _try_core_counts(run, base)
        return say("only strides and core counts, since {reason}", reason=refusal.reason)
    causes: set[object] = set()
    for base in run.with_half_types([base for base in bases if base.shape]):
        _try_broadcasts(run, base)
        for sample in other_sides(base) if run.uses_cube else ():
            _try_size(run, sample, causes)
        for shape in _shapes(run, base):
            _try_size(run, base.resized(shape), causes)
        _try_core_counts(run, _large_passing_call(run, base))
    return say("sizes, strides, core counts") if run.is_emulated else say("sizes, strides")


def _core_count(run: StressRun) -> int:
    return run.tests.backend.cores if run.tests else find_chip(DEFAULT_CHIP).vector_cores


def _shapes(run: StressRun, base: Sample) -> Iterator[Shape]:
    yield from small_shapes(base, _core_count(run))
    spanning = spanning_shapes(base)[0]
    yield spanning
    tile = run.ask(base.resized(spanning), detail=True).tile
    yield from large_shapes(base, _core_count(run), tile, run.stress.seed)


def _large_passing_call(run: StressRun, base: Sample) -> Sample:
    for shape in spanning_shapes(base):
        if run.ask(base.resized(shape)).passes:
            return base.resized(shape)
    return base


def _try_size(run: StressRun, sample: Sample, causes: set[object]) -> None:
    """Narrows and reports a failure, unless it looks like one of the `causes` that were seen at other sizes."""
    answer = run.ask(sample)
    if not answer.fails:
        return
    is_ragged, elements = has_tail(sample.shape, sample.dtype), math.prod(sample.shape)
    cause = cause_of(answer), is_ragged and answer.verdict == "wrong", elements == 0, elements == 1
    if cause in causes or len(causes) >= _MOST_CAUSES:
        return
    causes.add(cause)
    # A fault at whole blocks must not shrink into another one in the tail.
    smallest = narrow(run, sample, lambda smaller: is_ragged or not has_tail(smaller.shape, smaller.dtype))
    kind, message = _diagnosis(run, smallest.sample, smallest.answer)
    if any(other.answer and cause_of(other.answer) == cause_of(smallest.answer) for other in run.found(kind)):
        return
    failure = run.report(kind, message, smallest.sample, original=sample)
    if smallest.neighbour:
        failure.add_evidence(
            say("{shape} fails, and {neighbour} passes.", shape=[*smallest.shape], neighbour=[*smallest.neighbour])
        )


def _diagnosis(run: StressRun, sample: Sample, answer: Answer) -> tuple[Kind, Message]:
    """Says what is special about the smallest failing size."""
    shape, detail = list(sample.shape), answer.detail
    if 0 in shape:
        return EMPTY_INPUT, say("It fails on an empty input: {detail}.", detail=detail)
    if answer.verdict == "hang":
        return HANG, say("It fails from {shape} on: {detail}.", shape=shape, detail=detail)
    if any(hazard.is_error and hazard.is_race for hazard in answer.hazards):
        return RACE, say("It fails at {shape}: {detail}.", shape=shape, detail=detail)
    if answer.verdict == "wrong" and not answer.is_garbage:  # so its neighbours pass or fail by chance
        return IMPRECISE, say("It fails narrowly at {shape}: {detail}.", shape=shape, detail=detail)
    with run.overtime(_DIAGNOSIS_SECONDS):
        if diagnosis := _diagnosis_by_neighbours(run, sample, detail):
            return diagnosis
    if answer.blocks > 1:
        return SIZE, say(
            "It fails at {shape}, on {cores} cores: {detail}.", shape=shape, cores=answer.blocks, detail=detail
        )
    return SIZE, say("It fails at {shape}: {detail}.", shape=shape, detail=detail)


def _diagnosis_by_neighbours(run: StressRun, sample: Sample, detail: Message) -> tuple[Kind, Message] | None:
    def passes(axis: int, size: int) -> bool:
        return size > 0 and run.ask(sample.resized(with_size(sample.shape, axis, size))).passes

    if math.prod(sample.shape) == 1 and passes(-1, 2) and passes(-1, 3):
        return SINGLE_ELEMENT, say("It fails on a single element: {detail}.", detail=detail)
    for axis, size in enumerate(sample.shape):
        if size % 2 == 0 and passes(axis, size - 1) and passes(axis, size + 1):
            return EXACT_MULTIPLE, say(
                "It fails where axis {axis} is exactly {size}, and passes with one more or one less: {detail}.",
                axis=axis,
                size=size,
                detail=detail,
            )
    width, block = sample.shape[-1], block_elements(sample.dtype)
    for unit in (block, 2 * block, BLOCKS_PER_REPEAT * block):
        if width % unit and passes(-1, math.ceil(width / unit) * unit):
            return RAGGED_SIZE, say(
                "It fails where the last axis is not a multiple of {unit}: {detail}.", unit=unit, detail=detail
            )
    return None


def _try_layouts(run: StressRun, base: Sample) -> None:
    for layout, (kind, wording) in _LAYOUTS.items():
        for at, operand in enumerate(base.operands):
            if run.found(kind) or not _can_have(operand, layout):
                continue
            sample = base.changed(at, layout=layout)
            if run.ask(sample).fails:
                smallest = narrow_beside(run, sample, base)
                message = wording(name=operand.name, detail=smallest.answer.detail)
                run.report(kind, message, smallest.sample, original=sample)


def _can_have(operand: Operand, layout: MemoryLayout) -> bool:
    if not operand.shape:
        return False
    if layout in ("transposed", "padded"):
        return len(operand.shape) > 1
    if layout == "expanded":  # that changes the values, and lets writes collide
        return operand.role == "data" and not operand.is_written
    return True


def _try_broadcasts(run: StressRun, base: Sample) -> None:
    """Gives one of two like operands an axis of 1. An operator of a project may refuse that, but must then say so."""
    alike = [at for at in base.data if base.operands[at].shape == base.shape]
    if len(alike) < 2 or run.example_of(base).no_reference or run.found(BROADCAST):
        return
    for at, axis in product(alike[:2], outer_axes(base.shape)):
        sample = base.changed(at, shape=with_size(base.shape, axis, 1))
        answer = run.ask(sample)
        if answer.fails:
            name = sample.operands[at].name
            message = say("It neither broadcasts {name} nor refuses it: {detail}.", name=name, detail=answer.detail)
            run.report(BROADCAST, message, sample, severity="warning" if run.tests else "error")
            return


def _models_by_cores(own: Chip) -> dict[int, str]:
    """Returns a value of --soc for each number of cores that a model of this chip's family has."""
    models: dict[int, str] = {}
    for chip in CHIPS:
        if chip.architecture == own.architecture:
            models.setdefault(chip.vector_cores, chip.name.removeprefix("Ascend"))
    return models


def _try_core_counts(run: StressRun, base: Sample) -> None:
    """Tells the host of other numbers of cores. Only those of whole chips make an error."""
    if run.tests is None or not run.is_emulated or run.found(CORE_COUNT):
        return
    usual, models = _core_count(run), _models_by_cores(run.tests.backend.chip)
    for cores in (*sorted(models), *_VIRTUAL_CORES):
        sample = replace(base, conditions=Conditions(cores=cores))
        if cores == usual or not run.ask(sample).fails:
            continue
        smallest = narrow_beside(run, sample, base)
        message = say(
            "It fails on a chip with {cores} vector cores, and not with {usual}: {detail}.",
            cores=cores,
            usual=usual,
            detail=smallest.answer.detail,
        )
        severity = "error" if cores in models else "warning"
        failure = run.report(CORE_COUNT, message, smallest.sample, severity=severity, original=sample)
        if cores in models:
            failure.soc = models[cores]
            failure.add_evidence(say("Run the reproducer with --soc {model}.", model=failure.soc))
        return
