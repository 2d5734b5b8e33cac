"""What the source's own arithmetic says of one call, for when no trace of the call exists."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.case import TensorInfo
from ...core.chips import Chip
from ...core.kinds.kind import HazardKind
from ...core.kinds.memory import UB_OVER_CAPACITY
from ...core.kinds.ordering import PIPE_RACE
from ...core.kinds.tiling import SHORT_COPY
from ...core.trace import Buffer, Hazard, Instruction, Launch, Placement, Site, Transfer, Writes
from ..ascendc.calls import BLOCK_BYTES
from ..cpp.program import Program
from ..cpp.syntax import Node
from .races import races
from .record import CoreRun, DryRun, DryStep, LaunchRun, Span
from .runner import DryRunner
from .values import SIZES, Tensor, UbBuffer, dtype_of

_REAL_ELEMENTS = ("half", "float", "bfloat16_t")


@dataclass
class Prediction:
    """A whole dry run of one call, in the terms of a trace."""

    run: DryRun
    chip: Chip

    @staticmethod
    def of(
        program: Program, cores: int, arguments: tuple[TensorInfo | float | None, ...], chip: Chip
    ) -> "Prediction | None":
        """Returns None unless every core can be followed to its end."""
        run = DryRunner(program, chip, cores).run_on(arguments)
        return Prediction(run, chip) if run and run.is_whole else None

    def writes(self, position: int, elements: int) -> Writes | None:
        """Returns the stores to a tensor. `position` counts the returned tensors and then the arguments."""
        tensors = [*self.run.outputs, *self.run.inputs]
        if position >= len(tensors):
            return None
        tensor = tensors[position]
        if tensor.shape is None or math.prod(tensor.shape) != elements or tensor.element not in SIZES:
            return None
        transfers = [transfer for core in self.run.cores for transfer in _stores(core, tensor)]
        if not transfers:
            return None
        placement = Placement(allocation=0, offset=0, itemsize=SIZES[tensor.element], elements=elements)
        return Writes(placement, transfers, is_traced=False)

    @cached_property
    def flaws(self) -> frozenset[tuple[str, int]]:
        """What is amiss with the bytes that it touches, each with the number of its tensor."""
        steps = [step for core in self.run.cores for step in core.work]
        found = {("drops", 0)} if any(step.dropped for step in steps) else set()
        for number, tensor in enumerate((*self.run.outputs, *self.run.inputs)):
            is_output = number < len(self.run.outputs)
            touched = (span for step in steps for span in (step.writes if is_output else step.reads))
            spans = [span for span in touched if span.home is tensor]
            found |= {(flaw, number) for flaw in _coverage_flaws(tensor, spans, is_output)}
        return frozenset(found)

    def describe(self, launches: list[Launch]) -> None:
        """Fills in what a device does not tell of these launches."""
        for launch, planned in zip(launches, self.run.launches, strict=True):
            stored = [_stored_bytes(core) for core in planned.cores]
            launch.storing_cores, launch.stored_bytes = sum(map(bool, stored)), sum(stored)
            launch.buffers = [
                Buffer(_site(buffer.made_at), address=0, slots=buffer.slots, bytes=buffer.bytes)
                for buffer in planned.cores[0].buffers
            ]
            steps = {step.node: step for core in planned.cores for step in core.work}
            launch.instructions = list(map(_instruction, steps.values()))
            launch.hazards += {hazard.identity: hazard for hazard in _hazards(planned, self.chip)}.values()

    def launches(self) -> list[Launch]:
        launches = [Launch(planned.kernel, planned.blocks) for planned in self.run.launches]
        self.describe(launches)
        return launches


def _site(node: Node | None) -> Site:
    return Site(hash(node.location), (), (node.location,)) if node else Site(0, ())


def _stores(core: CoreRun, tensor: Tensor) -> Iterator[Transfer]:
    visits: Counter[Node] = Counter()
    for step in core.work:
        for span in step.writes:
            if span.home is tensor:
                yield Transfer(
                    _site(step.node),
                    core=core.index,
                    tile=visits[step.node],
                    write=True,
                    allocation=0,
                    begin=span.begin,
                    bytes=span.bytes,
                    step=0,
                    count=1,
                )
        visits[step.node] += 1


def _stored_bytes(core: CoreRun) -> int:
    return sum(span.bytes for step in core.work for span in step.writes if isinstance(span.home, Tensor))


def _coverage_flaws(tensor: Tensor, spans: list[Span], is_output: bool) -> Iterator[str]:
    reach, size = 0, tensor.bytes or 0
    for span in sorted(spans, key=lambda span: span.begin):
        if span.begin > reach:
            yield "gap"
        if span.begin < reach and is_output:
            yield "overlap"
        reach = max(reach, span.end)
    if reach < size:
        yield "gap"
    # The allocator leaves a block after each tensor, which may be read.
    limit = size if is_output else size + BLOCK_BYTES
    if reach > limit or any(span.begin < 0 for span in spans):
        yield "outside"


def _instruction(step: DryStep) -> Instruction:
    homes = [span.home for span in (*step.writes[:1], *step.reads[:3])][:3]
    return Instruction(
        _site(step.node),
        api=step.name,
        pipe=step.pipe,
        dtype=dtype_of(step.element) if step.element in _REAL_ELEMENTS else "",
        executions=1,
        approximated=False,
        buffers=tuple(_site(home.made_at) if isinstance(home, UbBuffer) else None for home in homes),
    )


def _hazard(kind: HazardKind, node: Node | None, facts: dict[str, Any], other: Node | None = None) -> Hazard:
    other_site = _site(other) if other else None
    return Hazard(kind, _site(node), other_site, core=0, tile=-1, occurrences=1, facts=facts, is_predicted=True)


def _hazards(planned: LaunchRun, chip: Chip) -> Iterator[Hazard]:
    first = planned.cores[0]
    if first.ub_bytes > chip.ub_bytes:
        yield _hazard(UB_OVER_CAPACITY, first.buffers[-1].made_at, {"allocated": first.ub_bytes, "size": chip.ub_bytes})
    for earlier, later, _ in races(first):
        yield _hazard(PIPE_RACE, later.node, {"from": earlier.pipe.value, "to": later.pipe.value}, earlier.node)
    for core in planned.cores:
        for step in core.work:
            if step.dropped and step.count:
                facts = {"asked": step.count, "copied": step.count - step.dropped, "element_bytes": SIZES[step.element]}
                yield _hazard(SHORT_COPY, step.node, facts)
