"""The trace of a real run, as the rules see it. It needs no torch function to start from, so every layout has one."""

import math
import re
from collections.abc import Iterator
from functools import cached_property

from ....core.case import Case
from ....core.kinds.kind import HazardKind
from ....core.kinds.memory import GM_WRITE_OVERRUN, UB_OVER_CAPACITY, UB_OVERRUN, UNWRITTEN_OUTPUT
from ....core.kinds.ordering import CORE_RACE, PIPE_RACE
from ....core.kinds.tiling import SHORT_COPY, TRUNCATED
from ....core.messages import say
from ....core.trace import Buffer, Hazard, Instruction, Site, Transfer
from ....core.trial import Outcome
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import MOST_BURSTS, MOST_REPEATS
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.dryrun.values import SIZES, element_of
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
    Unchecked,
    Uncovered,
)

# So many runs of bytes take about a second to go through, which is as long as the rest of the review.
_MOST_ACCESSES = 200_000
# C++ cuts a value to these types before the emulator sees it. As a tensor's elements, or behind a pointer, they do not.
_NARROW_TYPE = re.compile(r"\bDataCopyParams\b|(?<!Tensor<)(?<!Get<)\bu?int(?:8|16)_t\b(?!\s*\*)")
# By the engine's name for a field of at most 16 bits: ours, and what it holds.
_FIELD_LIMITS = {
    "repeat count": (say("the repeat count"), MOST_REPEATS),
    "block count": (say("the block count"), MOST_BURSTS),
    "length in blocks": (say("the length in blocks"), 2**16 - 1),
}


class TracedRun(RunView):
    """Answers from the hazards, buffers, transfers and instructions of one case's launches."""

    def __init__(self, program: Program, outcome: Outcome, case: Case) -> None:
        self._program, self._outcome, self._case = program, outcome, case
        self._launches = [launch for launch in outcome.launches if launch.blocks]
        self._calls: dict[int, Call] = {}
        main = max(case.inputs, key=lambda tensor: math.prod(tensor.shape), default=None)
        self.label = f"{main.dtype}{list(main.shape)}" if main else case.test
        self.row_length = case.main_shape[-1] if case.main_shape else 1
        self.blocks = self._launches[-1].blocks if self._launches else 0
        self.launch = program.launches[0].call.node if len(program.launches) == 1 else None
        self.divisions = None
        self.instructions: list[Instruction] = [use for launch in self._launches for use in launch.instructions]

    @property
    def is_whole(self) -> bool:
        """Whether kernels ran, and all to their ends. Otherwise what it lacks proves nothing."""
        return bool(self.instructions) and not self._outcome.fatal_kinds

    def hazards(self, kind: HazardKind) -> list[Hazard]:
        return [hazard for hazard in self._outcome.hazards if hazard.kind is kind]

    def call_at(self, site: Site) -> Call:
        """Returns the call in the source that a site of the trace stands for."""
        if site.key not in self._calls:
            self._calls[site.key] = self._find_call(site)
        return self._calls[site.key]

    def _find_call(self, site: Site) -> Call:
        use = self._instruction_at(site)
        name = use.api if use else "InitBuffer"
        for location in site.frames:
            on_line = [call for call in self._program.kernel_calls if call.node.spans(location)]
            if on_line:  # under another name, it is a macro or a library's function that makes the call
                return next((call for call in on_line if call.name == name), on_line[0])
        raise Unchecked(say("the trace has a step that was not found in the source"))

    def _instruction_at(self, site: Site) -> Instruction | None:
        return next((use for use in self.instructions if use.site.key == site.key), None)

    def _element_bytes(self, site: Site) -> int:
        use = self._instruction_at(site)
        return SIZES.get(element_of(use.dtype), 1) if use else 1

    def _buffer_name(self, site: Site) -> str:
        call = self.call_at(site)
        return call.arguments[0].code if call.arguments else call.name

    def _size_of(self, buffer: Buffer) -> BufferSize:
        return BufferSize(self._buffer_name(buffer.site), self.call_at(buffer.site).node, buffer.slots, buffer.bytes)

    def short_copies(self) -> Iterator[ShortCopy]:
        for hazard in self.hazards(SHORT_COPY):
            yield ShortCopy(self.call_at(hazard.site).node, hazard.facts["asked"], hazard.facts["copied"])

    def buffer_overruns(self) -> Iterator[BufferOverrun]:
        for hazard in self.hazards(UB_OVERRUN):
            facts = hazard.facts
            end = facts["begin"] + facts["bytes"]
            if facts["write"] and hazard.other and end > facts["size"]:
                buffer = BufferSize(self._buffer_name(hazard.other), self.call_at(hazard.other).node, 1, facts["size"])
                yield BufferOverrun(buffer, self.call_at(hazard.site).node, facts["api"], end)

    def store_overruns(self) -> Iterator[StoreOverrun]:
        for hazard in self.hazards(GM_WRITE_OVERRUN):
            end, size = hazard.facts["begin"] + hazard.facts["bytes"], hazard.facts["size"]
            if end > size:
                width = self._element_bytes(hazard.site)
                yield StoreOverrun(self.call_at(hazard.site).node, end // width, size // width)

    def collisions(self) -> Iterator[Collision]:
        placement = self._outcome.placement
        for hazard in self.hazards(CORE_RACE):
            facts = hazard.facts
            # Cores may share a workspace under a handshake, which does no harm in any order of theirs.
            is_output = placement is not None and facts["allocation"] == placement.allocation
            if facts["other_writes"] and not facts["atomic"] and (is_output or hazard.is_error):
                first, second = sorted((hazard.core, facts["other_core"]))
                element = facts["begin"] // self._element_bytes(hazard.site)
                yield Collision(self.call_at(hazard.site).node, None, (first, second), element)

    def races(self) -> Iterator[BufferRace]:
        for hazard in self.hazards(PIPE_RACE):
            event, buffer = hazard.event, hazard.facts["buffer"]
            if hazard.other and hazard.facts["space"] != "GM" and event.source is not event.target:
                earlier, later = self.call_at(hazard.other), self.call_at(hazard.site)
                name = self._buffer_name(buffer) if buffer else ""
                yield BufferRace(earlier.node, earlier.name, later.node, later.name, event, name)

    def truncations(self) -> Iterator[Truncation]:
        hazards = self.hazards(TRUNCATED)
        for hazard in hazards:
            field = hazard.facts["field"]
            if field in _FIELD_LIMITS:
                into, largest = _FIELD_LIMITS[field]
                yield Truncation(self.call_at(hazard.site).node, hazard.facts["given"], into, largest)
        if any(hazard.facts["field"] not in _FIELD_LIMITS for hazard in hazards):
            raise Unchecked(say("the run cuts off a value in a field whose width the review does not know"))
        if any(_NARROW_TYPE.search(file.text) for file in self._program.kernel_files):
            raise Unchecked(say("a trace does not show what is lost in a variable or a field of 8 or 16 bits"))

    def ub_uses(self) -> Iterator[UbUse]:
        for launch in self._launches:
            buffers = [buffer for buffer in launch.buffers if buffer.space == "UB"]
            ends = [buffer.address + buffer.slots * buffer.bytes for buffer in buffers]
            excesses = [hazard.facts for hazard in launch.hazards if hazard.kind is UB_OVER_CAPACITY]
            peaks = [facts["allocated"] for facts in excesses if facts["space"] == "UB"]
            if buffers:
                yield UbUse([self._size_of(buffer) for buffer in buffers], max(peaks or ends))

    def incomplete_outputs(self) -> Iterator[tuple[TensorUse, Uncovered]]:
        if not self.is_whole:
            return
        placement = self._outcome.placement
        if placement is None or placement.allocation not in self._allocation_bytes:
            # The test compares something that the host computed from the kernel's output.
            if any(self._use_of(allocation, writing=True).first_gap for allocation in self._written):
                raise Unchecked(say("the trace does not show which of the kernel's tensors is the output"))
            if not self._written:
                raise Unchecked(say("the trace has no store"))
        elif self.hazards(UNWRITTEN_OUTPUT):  # otherwise the host has filled any gap
            accesses = self._accesses(placement.allocation, writing=True, start=placement.offset)
            output = TensorUse("", placement.elements * placement.itemsize, placement.itemsize, accesses)
            if output.first_gap:
                yield output, output.first_gap

    def inputs(self) -> list[TensorUse]:
        """Tells the inputs from tiling data and workspaces by their sizes, since the host may have copied them."""
        if not self.is_whole:
            return []
        sizes = {math.prod(each.shape) * SIZES.get(element_of(each.dtype), 0) for each in self._case.inputs}
        uses = [
            self._use_of(allocation, writing=False)
            for allocation, size in self._allocation_bytes.items()
            if size in sizes and allocation not in self._written
        ]
        read = [use for use in uses if use.accesses]
        if not read:
            raise Unchecked(say("the trace does not show which of the kernel's tensors are the inputs"))
        return read

    def must_be_read_whole(self, tensor: TensorUse) -> bool:
        """Says so of an input of an output's size that several cores read, and all from its start."""
        cores = {access.core for access in tensor.accesses}
        from_start = {access.core for access in tensor.accesses if access.begin == 0}
        has_size_of_output = any(self._allocation_bytes[output] == tensor.bytes for output in self._written)
        if len(cores) > 1 and from_start == cores and has_size_of_output:
            return True
        raise Unchecked(say("part of an input is not read, and a trace does not show whether it should be"))

    @cached_property
    def _allocation_bytes(self) -> dict[int, int]:
        return {key: size for launch in self._launches for key, size in launch.allocation_bytes.items() if size}

    @cached_property
    def _written(self) -> list[int]:
        return [key for key in self._allocation_bytes if any(key in launch.written for launch in self._launches)]

    def _transfers(self, allocation: int, writing: bool) -> list[Transfer]:
        transfers = [
            transfer
            for launch in self._launches
            for transfer in launch.transfers or ()
            if transfer.allocation == allocation and transfer.write == writing
        ]
        are_all_recorded = all(launch.transfers is not None for launch in self._launches)
        if not are_all_recorded or sum(transfer.count for transfer in transfers) > _MOST_ACCESSES:
            raise Unchecked(say("the run has too many loads and stores to go through"))
        return transfers

    def _accesses(self, allocation: int, writing: bool, start: int = 0) -> list[GmAccess]:
        """Returns the stores or the loads, with offsets from byte `start` of the allocation."""
        short = {hazard.site.key for hazard in self.hazards(SHORT_COPY)}
        accesses = []
        for transfer in self._transfers(allocation, writing):
            node, drops_tail = self.call_at(transfer.site).node, transfer.site.key in short
            for begin, end in transfer.runs():
                accesses.append(GmAccess(begin - start, end - start, transfer.core, node, None, drops_tail))
        return sorted(accesses, key=lambda access: access.begin)

    def _use_of(self, allocation: int, writing: bool) -> TensorUse:
        accesses, transfers = self._accesses(allocation, writing), self._transfers(allocation, writing)
        if not transfers:
            return TensorUse("", self._allocation_bytes[allocation], 1, [])
        site = transfers[0].site
        name = self._global_tensor_of(self.call_at(site).node)
        return TensorUse(name, self._allocation_bytes[allocation], self._element_bytes(site), accesses)

    def _global_tensor_of(self, node: Node) -> str:
        """Returns the kernel's name for the tensor in GM that a call touches."""
        call = Call(node)
        operands = [call.receiver] if call.receiver and call.name in api.SCALAR else call.arguments
        variables = [self._program.base_of(operand) for operand in operands]
        return next((each.name for each in variables if each and self._program.category(each) == "global"), node.code)
