"""A dry run, as the rules see it."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from ....core.pipes import Event
from ....instrument.ascendc.calls import BLOCK_BYTES
from ....instrument.dryrun.races import races
from ....instrument.dryrun.record import CoreRun, DryRun, DryStep, Span
from ....instrument.dryrun.runner import DryRunner
from ....instrument.dryrun.values import SIZES, Tensor, UbBuffer
from .view import (
    BufferOverrun,
    BufferRace,
    BufferSize,
    Collision,
    GmAccess,
    RunView,
    ShortCopy,
    StoreOverrun,
    TensorUse,
    Truncation,
    UbUse,
    Uncovered,
)

# torch_npu leaves at least this much unused behind a tensor.
_PADDING_BYTES = BLOCK_BYTES
_LARGEST_NARROW = 2**16 - 1
# A tensor this large is tried only for the sake of 32-bit overflows, and few operators are meant for one.
_HUGE_ELEMENTS = 2**31


class DryRunView(RunView):
    """Answers from the steps of a dry run. What concerns one core is taken from the first and the last."""

    def __init__(self, run: DryRun, runner: DryRunner) -> None:
        self.run, self._runner = run, runner
        self.label, self.row_length, self.divisions = run.label, run.shape[-1], run.divisions
        self.blocks, self.launch = run.launches[-1].blocks, run.launches[-1].node
        # Most mistakes within a core show on one of these.
        first, *others = run.cores
        self.outer_cores: list[CoreRun] = [first, *others[-1:]]

    @cached_property
    def steps(self) -> list[DryStep]:
        return [step for core in self.outer_cores for step in core.work]

    def short_copies(self) -> Iterator[ShortCopy]:
        for step in self.steps:
            if step.dropped and step.count and step.count > 0:
                yield ShortCopy(step.node, step.count, step.count - step.dropped)

    def buffer_overruns(self) -> Iterator[BufferOverrun]:
        for step in self.steps:
            for home, begin, end in step.writes:
                if isinstance(home, UbBuffer) and home.bytes:
                    slot_start = min(begin // home.bytes, home.slots - 1) * home.bytes
                    if end - slot_start > home.bytes:
                        yield BufferOverrun(_size_of(home), step.node, step.name, end - slot_start)

    def store_overruns(self) -> Iterator[StoreOverrun]:
        for step in self.steps:
            for home, _, end in step.writes:
                is_output = home in self.run.outputs
                if isinstance(home, Tensor) and is_output and home.bytes and end > home.bytes + _PADDING_BYTES:
                    width = SIZES[home.element]
                    yield StoreOverrun(step.node, end // width, home.bytes // width)

    def collisions(self) -> Iterator[Collision]:
        if len(self.run.launches) != 1:  # a later launch may well go over an output again
            return
        for tensor in self.run.outputs:
            stores = self._touches(tensor, writing=True)
            for (span, core, step), (next_span, next_core, next_step) in pairwise(stores):
                if core != next_core and span.overlaps(next_span) and not (step.is_atomic or next_step.is_atomic):
                    element = next_span.begin // SIZES[step.element]
                    yield Collision(step.node, step.bound_at, (core, next_core), element)

    def races(self) -> Iterator[BufferRace]:
        for core in self.outer_cores:
            if core.index != 0:
                continue
            for earlier, later, buffer in races(core):
                event = Event(earlier.pipe, later.pipe)
                yield BufferRace(earlier.node, earlier.name, later.node, later.name, event, buffer.name)

    def truncations(self) -> Iterator[Truncation]:
        if math.prod(self.run.shape) < _HUGE_ELEMENTS:
            yield from (Truncation(*each) for each in self.run.narrowings if each.largest <= _LARGEST_NARROW)

    def ub_uses(self) -> Iterator[UbUse]:
        for core in self.outer_cores:
            yield UbUse([_size_of(buffer) for buffer in core.buffers], core.ub_bytes)

    def incomplete_outputs(self) -> Iterator[tuple[TensorUse, Uncovered]]:
        for output in self._blank_outputs:
            if output.first_gap:
                yield output, output.first_gap

    @cached_property
    def _blank_outputs(self) -> list[TensorUse]:
        return [self._use_of(tensor, writing=True) for tensor in self.run.outputs if tensor.is_blank and tensor.bytes]

    def inputs(self) -> list[TensorUse]:
        if not self.run.outputs:  # it works in place, and what is meant to be read cannot be told
            return []
        uses = [self._use_of(tensor, writing=False) for tensor in self.run.inputs if tensor.bytes]
        return [use for use in uses if use.accesses]

    def must_be_read_whole(self, tensor: TensorUse) -> bool:
        given = next(each for each in self.run.inputs if each.name == tensor.name)
        return self._runner.insists_on_size(self.run, given)

    def _touches(self, tensor: Tensor, writing: bool) -> list[tuple[Span, int, DryStep]]:
        """Returns the stores or the loads of all cores, each with its core, by where they begin."""
        found = [
            (span, core.index, step)
            for core in self.run.cores
            for step in core.work
            for span in (step.writes if writing else step.reads)
            if span.home is tensor
        ]
        return sorted(found, key=lambda touch: touch[0].begin)

    def _use_of(self, tensor: Tensor, writing: bool) -> TensorUse:
        accesses = [
            GmAccess(span.begin, span.end, core, step.node, step.bound_at, drops_tail=step.dropped > 0)
            for span, core, step in self._touches(tensor, writing)
        ]
        return TensorUse(tensor.name, tensor.bytes or 0, SIZES[tensor.element], accesses)


def _size_of(buffer: UbBuffer) -> BufferSize:
    assert buffer.made_at is not None  # or it would have no bytes
    return BufferSize(buffer.name, buffer.made_at, buffer.slots, buffer.bytes)
