"""Sizes at the edges of blocks, repeats, tiles, cores and instruction fields; other core counts; strided inputs."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ....core import dtypes
from ....core.case import Shape
from ....core.sample import MemoryLayout, Sample
from ....core.trial import Conditions
from ..narrowing import cause_of, narrow, narrow_beside, with_size
from ..session import MOST_ELEMENTS, NotApplicable, StressRun

_BLOCK, _REPEAT = 32, 256  # bytes
_FIELDS = (255, 4095, 65535)  # repeats, blocks, and 16-bit lengths
_USUAL_CORES = 48
_CHIPS = {40: "910B3", 48: "910B"}
_LAYOUTS: dict[MemoryLayout, tuple[str, str]] = {
    "transposed": ("non-contiguous", "is a transposed view"),
    "sliced": ("non-contiguous", "takes every other element of its storage"),
    "padded": ("non-contiguous", "has gaps between its rows"),
    "offset": ("storage-offset", "starts one element into its storage"),
    "expanded": ("non-contiguous", "is expanded, with a stride of 0"),
}
_RANDOM_SHAPES = 16
_MOST_REPORTS = 4


def check(session: StressRun) -> str:
    bases, seen = session.to_vary(unless_fixed=False), set()
    for base in bases:
        _layouts(session, base)
    try:
        bases = session.to_vary()
    except NotApplicable as why:
        for base in bases:
            _cores(session, base)
        return f"only strides and core counts, since {why}"
    for base in session.with_half_types([base for base in bases if base.shape]) if any(b.shape for b in bases) else ():
        _broadcasts(session, base)
        for shape in _shapes(session, base):
            _try(session, base.resized(shape), seen)
        passing = (s for s in (base.resized(shape) for shape in _spanning(session, base)) if session.ask(s).passes)
        _cores(session, next(passing, base))
    return "sizes, strides" + ", core counts" * session.is_emulated


def _around(sizes: Iterable[int]) -> list[int]:
    return [near for size in sizes for near in (size, size - 1, size + 1) if near > 0]


def _core_count(session: StressRun) -> int:
    return session.tested.backend.cores if session.tested else _USUAL_CORES


def _along(base: Sample, axis: int, size: int) -> Shape:
    """The other axes stay as they are for as long as that is cheap."""
    shape = with_size(base.shape, axis, size)
    for other in (other for other in range(len(shape)) if other != axis % len(shape)):
        if math.prod(shape) > MOST_ELEMENTS // 16:
            shape = with_size(shape, other, min(shape[other], 16 if other == len(shape) - 1 else 1))
    return shape


def _spanning(session: StressRun, base: Sample) -> Iterator[Shape]:
    """Enough for every core to have several tiles, and then less and less."""
    for elements in (MOST_ELEMENTS // 4, MOST_ELEMENTS // 64):
        yield with_size(base.shape, 0, max(1, elements // max(1, math.prod(base.shape[1:]))))


def _shapes(session: StressRun, base: Sample) -> Iterator[Shape]:
    size, cores, rank = dtypes.itemsize(base.dtype), _core_count(session), len(base.shape)
    block, repeat = _BLOCK // size, _REPEAT // size
    yield (1,) * rank
    yield from (with_size(base.shape, axis, 0) for axis in {0, rank - 1})
    widths = [2, 3, *_around([block, 2 * block, repeat, 2 * repeat, 1024, 2048, 4096])]
    counts = [1, 2, 3, *_around([8, cores, 2 * cores, 256])]
    yield from (_along(base, -1, width) for width in widths)
    yield from (_along(base, axis, count) for axis in range(rank - 1) for count in counts)

    large = next(_spanning(session, base))
    yield large
    tile = session.ask(base.resized(large), detail=True).tile or 4096
    totals = _around([tile, 2 * tile, cores * 256, cores * 1024, cores * tile, 2 * cores * tile])
    totals += [
        2 * cores * tile + tile // 2 + 1,
        *_around([_FIELDS[0] * repeat, (_FIELDS[0] + 1) * repeat, 2**16 // size, 2**16]),
    ]
    far = [(*[1] * (rank - 1), total) for total in totals]
    far += [_along(base, 0, rows) for field in _FIELDS for rows in (field + 2, cores * (field + 2)) if rank > 1]
    generator = random.Random(session.stress.seed)
    for _ in range(_RANDOM_SHAPES):
        ceiling = math.log(MOST_ELEMENTS / 8) / rank
        far.append(tuple(int(math.exp(generator.uniform(0, ceiling))) for _ in range(rank)))
    yield from sorted({shape for shape in far if math.prod(shape) <= MOST_ELEMENTS}, key=lambda s: (math.prod(s), s))


def _is_ragged(sample: Sample) -> bool:
    return sample.shape[-1] * dtypes.itemsize(sample.dtype) % _BLOCK != 0


def _try(session: StressRun, sample: Sample, seen: set[object]) -> None:
    answer = session.ask(sample)
    is_ragged = _is_ragged(sample)
    key = cause_of(answer), is_ragged and answer.verdict == "wrong", 0 in sample.shape, math.prod(sample.shape) == 1
    if not answer.fails or key in seen or len(seen) >= _MOST_REPORTS:
        return
    seen.add(key)
    failure = session.report("size", "", sample)
    # Or a fault at whole blocks would shrink into another in the tail.
    shrunk = narrow(session, failure, lambda smaller: is_ragged or not _is_ragged(smaller))
    assert failure.sample is not None and failure.answer is not None
    failure.kind, when = _named(session, failure.sample)
    failure.message = f"It fails {when}: {failure.answer.detail}."
    if shrunk.neighbour:
        failure.evidence.append(f"{[*shrunk.smallest]} fails, and {[*shrunk.neighbour]} passes.")
    earlier = [other for other in session.stress.failures[:-1] if other.answer and other.kind == failure.kind]
    if any(other.answer and cause_of(other.answer) == cause_of(failure.answer) for other in earlier):
        session.stress.failures.pop()


def _named(session: StressRun, sample: Sample) -> tuple[str, str]:
    shape, block = sample.shape, _BLOCK // dtypes.itemsize(sample.dtype)
    if 0 in shape:
        return "empty-input", "on an empty input"
    if (answer := session.ask(sample)).verdict == "hang":
        return "hang", f"from {[*shape]} on"
    if any(hazard.is_error and hazard.is_race for launch in answer.launches for hazard in launch.hazards):
        return "race", f"at {[*shape]}"
    if answer.verdict == "wrong" and not answer.is_garbage:
        return "imprecise", f"narrowly at {[*shape]}"  # so its neighbours pass or fail by chance

    def passes(axis: int, size: int) -> bool:
        return size > 0 and session.ask(sample.resized(with_size(shape, axis, size))).passes

    with session.overtime(2):
        if math.prod(shape) == 1 and passes(-1, 2) and passes(-1, 3):
            return "single-element", "on a single element"
        for axis, size in enumerate(shape):
            if size % 2 == 0 and passes(axis, size - 1) and passes(axis, size + 1):
                return "exact-multiple", f"where axis {axis} is exactly {size}, and passes with one more or one less"
        for unit in (unit for unit in (block, 2 * block, 8 * block) if shape[-1] % unit):
            if passes(-1, shape[-1] + -shape[-1] % unit):
                return "ragged-size", f"where the last axis is not a multiple of {unit}"
    cores = answer.blocks
    return "size", f"at {[*shape]}" + f", on {cores} cores" * (cores > 1)


def _layouts(session: StressRun, base: Sample) -> None:
    for layout, (kind, text) in _LAYOUTS.items():
        for at, operand in enumerate(base.operands):
            is_flat = len(operand.shape) < 2 and layout in ("transposed", "padded")
            is_written = layout == "expanded" and (operand.role != "data" or operand.is_written)
            if not operand.shape or is_flat or is_written or session.has(kind):
                continue
            if (answer := session.ask(sample := base.changed(at, layout=layout))).fails:
                failure = session.report(kind, f"It fails where {operand.name} {text}: {answer.detail}.", sample)
                narrow_beside(session, failure, base)


def _broadcasts(session: StressRun, base: Sample) -> None:
    """An operator of a project has not promised to broadcast, but should then say so."""
    alike = [at for at in base.data if base.operands[at].shape == base.shape]
    for at, axis in ((at, axis) for at in alike[: 2 * (len(alike) > 1)] for axis in {0, len(base.shape) - 1}):
        sample = base.changed(at, shape=with_size(base.shape, axis, 1))
        if (
            not session.has("broadcast")
            and not session.examples[base.example].no_reference
            and (answer := session.ask(sample)).fails
        ):
            message = f"It neither broadcasts {sample.operands[at].name} nor refuses it: {answer.detail}."
            session.report("broadcast", message, sample, "warning" if session.tested else "error")


def _cores(session: StressRun, base: Sample) -> None:
    """Only the counts of whole chips make an error, though a virtual NPU may have any."""
    for cores in (*_CHIPS, 1, 7, 20) if session.is_emulated else ():
        sample = replace(base, conditions=Conditions(cores=cores))
        if cores != _core_count(session) and not session.has("core-count") and (answer := session.ask(sample)).fails:
            message = (
                f"It fails on a chip with {cores} vector cores, and not with {_core_count(session)}: {answer.detail}."
            )
            failure = session.report("core-count", message, sample, "error" if cores in _CHIPS else "warning")
            failure.evidence += [f"Run the reproducer with --soc {_CHIPS[cores]}."] if cores in _CHIPS else []
            narrow_beside(session, failure, base)
