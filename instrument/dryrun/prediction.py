"""What the source's own arithmetic says of one call, for when no trace of the call exists."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...core.case import TensorInfo
from ...core.chips import DEFAULT_CHIP, Chip, find_chip
from ...core.trace import Buffer as Allocated
from ...core.trace import Hazard, Instruction, Launch, Placement, Site, Transfer, Writes
from ..cpp.program import Program
from ..cpp.syntax import Node
from .races import races
from .record import DryRun, LaunchRun, Span, Step
from .runner import DryRunner
from .values import SIZES, Buffer, Tensor

_DTYPES = {"half": "float16", "float": "float32", "bfloat16_t": "bfloat16"}


def _site(node: Node | None) -> Site:
    return Site(hash(node.location), (), (node.location,)) if node else Site(0, ())


@dataclass
class Prediction:
    run: DryRun
    chip: Chip

    @staticmethod
    def of(
        program: Program, cores: int, arguments: tuple[TensorInfo | float | None, ...], chip: Chip | None = None
    ) -> "Prediction | None":
        """None unless every core can be followed to its end."""
        chip = chip or find_chip(DEFAULT_CHIP)
        run = DryRunner(program, chip, cores).run_on(arguments)
        return Prediction(run, chip) if run and run.is_whole else None

    def writes(self, position: int, elements: int) -> Writes | None:
        """`position` counts the returned tensors and then the arguments."""
        tensor = next(iter([*self.run.outputs, *self.run.inputs][position:]), None)
        if not tensor or tensor.shape is None or math.prod(tensor.shape) != elements or tensor.element not in SIZES:
            return None
        transfers = []
        for core in self.run.cores:
            visits = Counter()
            for step in core.work:
                transfers += [
                    Transfer(_site(step.node), core.index, visits[step.node], True, 0, s.begin, s.end - s.begin, 0, 1)
                    for s in step.writes
                    if s.home is tensor
                ]
                visits[step.node] += 1
        return Writes(Placement(0, 0, SIZES[tensor.element], elements), transfers, False) if transfers else None

    @cached_property
    def flaws(self) -> frozenset[tuple[str, int]]:
        """What is amiss with the bytes that it touches, each with the number of its tensor."""
        steps = [step for core in self.run.cores for step in core.work]
        found = {("drops", 0)} if any(step.dropped for step in steps) else set()
        for number, tensor in enumerate((*self.run.outputs, *self.run.inputs)):
            is_output = number < len(self.run.outputs)
            spans = [s for step in steps for s in (step.writes if is_output else step.reads) if s.home is tensor]
            found |= {(flaw, number) for flaw in _coverage_flaws(tensor, spans, is_output)}
        return frozenset(found)

    def describe(self, launches: list[Launch]) -> None:
        for launch, planned in zip(launches, self.run.launches, strict=True):
            stored = [
                sum(s.end - s.begin for step in core.work for s in step.writes if isinstance(s.home, Tensor))
                for core in planned.cores
            ]
            first = planned.cores[0]
            launch.storing_cores, launch.stored_bytes = sum(map(bool, stored)), sum(stored)
            launch.buffers = [Allocated(_site(b.made_at), 0, b.slots, b.bytes) for b in first.buffers]
            steps = {step.node: step for core in planned.cores for step in core.work}
            launch.instructions = list(map(_instruction, steps.values()))
            launch.hazards += {hazard.identity: hazard for hazard in _hazards(planned, self.chip)}.values()

    def launches(self) -> list[Launch]:
        self.describe(launches := [Launch(planned.kernel, planned.blocks) for planned in self.run.launches])
        return launches


def _coverage_flaws(tensor: Tensor, spans: list[Span], is_output: bool) -> Iterator[str]:
    reach, size = 0, tensor.bytes or 0
    for span in sorted(spans, key=lambda span: span.begin):
        yield from ["gap"] * (span.begin > reach) + ["overlap"] * (span.begin < reach and is_output)
        reach = max(reach, span.end)
    # The allocator leaves a block after each tensor, which may be read.
    is_outside = reach > size + 32 * (not is_output) or any(span.begin < 0 for span in spans)
    yield from ["gap"] * (reach < size) + ["outside"] * is_outside


def _instruction(step: Step) -> Instruction:
    homes = [span.home for span in (*step.writes[:1], *step.reads)][:3]
    buffers = tuple(_site(home.made_at) if isinstance(home, Buffer) else None for home in homes)
    return Instruction(_site(step.node), step.name, step.pipe, _DTYPES.get(step.element, ""), 1, False, buffers)


def _hazards(planned: LaunchRun, chip: Chip) -> Iterator[Hazard]:
    def hazard(kind: str, node: Node | None, other: Node | None, **facts: object) -> Hazard:
        return Hazard(kind, _site(node), other and _site(other), 0, -1, 1, facts, is_predicted=True)

    first = planned.cores[0]
    if first.ub_bytes > chip.ub_bytes:
        yield hazard("ub-over-capacity", first.buffers[-1].made_at, None, allocated=first.ub_bytes, size=chip.ub_bytes)
    for earlier, later, _ in races(first):
        yield hazard("pipe-race", later.node, earlier.node, **{"from": earlier.pipe, "to": later.pipe})
    for step in (step for core in planned.cores for step in core.work if step.dropped and step.count):
        facts = {"asked": step.count, "copied": (step.count or 0) - step.dropped, "element_bytes": SIZES[step.element]}
        yield hazard("short-copy", step.node, None, **facts)
