"""The places that copies, vector calls and scalar accesses touch, and the formulas that they leave there."""

from typing import Any, NamedTuple

from ...core.messages import Template, say
from ...core.pipes import Pipe
from ..ascendc.calls import BLOCK_BYTES, CALLS, MOST_BURSTS, MOST_REPEATS, CountUnit, Family, Meaning, Role, copy_pipe
from ..cpp.syntax import Node
from .arithmetic import advanced, as_operand
from .contents import Contents
from .frame import CallSite
from .record import FULL_BARRIER, CoreRun, DryRun, DryStep, Narrowing, Signal, Span
from .values import OPAQUE, REALS, SIZES, UNKNOWN, Local, Pointer, Struct, Stuck, Term, is_integer, is_number

# More bursts than this are recorded as one span with the gaps in it, and the run is then not exact.
_MOST_LISTED_BURSTS = 64
_WAITS_FOR_VECTOR = Signal("join", Pipe.V, Pipe.S)


class _Bursts(NamedTuple):
    """How many runs of bytes a copy moves, and how far apart they start on each side."""

    number: int
    bytes: int
    destination_pitch: int
    source_pitch: int


def _span(place: Local | Pointer, size: int, skipped: int = 0) -> Span | None:
    """Returns the bytes from a place on. None if it is not known where that is."""
    if not is_integer(place.offset):
        return None
    if isinstance(place, Pointer):
        return Span(place.tensor, place.offset + skipped, place.offset + skipped + size)
    begin = place.slot * place.buffer.bytes + place.offset + skipped
    return Span(place.buffer, begin, begin + size)


class StepRecorder:
    """Adds one core's steps to its record, and keeps track of what its buffers hold."""

    def __init__(self, run: DryRun, core: CoreRun) -> None:
        self._run, self._core, self._contents = run, core, Contents()
        self.is_atomic = False

    def _lose_track(self, place: Local | Pointer) -> None:
        self._core.is_exact = False
        if isinstance(place, Local):
            self._contents.forget(place.buffer)

    def copy(self, site: CallSite, to: Any, source: Any, size: Any, padding: Any) -> None:
        if not isinstance(to, Local | Pointer) or not isinstance(source, Local | Pointer) or to.element not in SIZES:
            raise Stuck(site.node, Template("{place} copies a tensor that is not followed"))
        pipe = copy_pipe(from_gm=isinstance(source, Pointer), to_gm=isinstance(to, Pointer))
        step = DryStep(site.node, site.name, pipe, to.element, is_atomic=self.is_atomic and pipe is Pipe.MTE3)
        step.bound_at = next((place.bound_at for place in (to, source) if isinstance(place, Pointer)), None)
        self._core.steps.append(step)
        bursts = self._bursts(step, size, to, source)
        if bursts is None or not is_integer(to.offset) or not is_integer(source.offset):
            self._lose_track(to)
            return
        step.writes = self._spans(to, bursts, bursts.destination_pitch)
        step.reads = self._spans(source, bursts, bursts.source_pitch)
        if len(step.reads) == len(step.writes) == 1:
            if isinstance(source, Pointer):
                step.term = Term("input", (source.tensor,), site.node, start=source.offset // SIZES[to.element])
            else:
                step.term = self._contents.read(step.reads[0], to.element, step)
        if isinstance(to, Local):
            self._note_load(step, bursts, padding)

    def _note_load(self, step: DryStep, bursts: _Bursts, padding: Any) -> None:
        is_padded = isinstance(padding, Struct) and padding["rightPadding"] != 0
        if is_padded and len(step.writes) == 1 and padding["isPad"] == 1 and is_number(padding["paddingValue"]):
            step.padding = bursts.bytes // SIZES[step.element], padding["paddingValue"]
        for span in step.writes:
            filled = span._replace(end=span.end + -span.bytes % BLOCK_BYTES) if is_padded else span
            self._contents.write(filled, step, step.lanes)

    def _spans(self, place: Local | Pointer, bursts: _Bursts, pitch: int) -> list[Span]:
        if pitch != bursts.bytes and bursts.number > _MOST_LISTED_BURSTS:
            self._core.is_exact = False
        if not bursts.number or not bursts.bytes:
            return []
        if pitch == bursts.bytes or bursts.number > _MOST_LISTED_BURSTS:
            spans = [_span(place, (bursts.number - 1) * pitch + bursts.bytes)]
        else:
            spans = [_span(place, bursts.bytes, skipped=burst * pitch) for burst in range(bursts.number)]
        return [span for span in spans if span]

    def _bursts(self, step: DryStep, size: Any, to: Local | Pointer, source: Local | Pointer) -> _Bursts | None:
        """Reads a copy's count or its structure. Returns None if some of it is not known."""
        width = SIZES[step.element]
        if is_integer(size):
            step.count, step.dropped = size, size * width % BLOCK_BYTES // width
            length = max(size - step.dropped, 0) * width
            return _Bursts(1, length, length, length)
        if not isinstance(size, Struct):
            return None
        number, length, to_gap, source_gap = (size[key] for key in ("blockCount", "blockLen", "dstStride", "srcStride"))
        if not all(map(is_integer, (number, length, to_gap, source_gap))):
            return None
        if number > MOST_BURSTS:
            self._run.narrowings.append(Narrowing(step.node, number, say("the block count"), MOST_BURSTS))
        if CALLS[step.name].burst_unit is CountUnit.BLOCKS:
            pitches = ((length + gap) * BLOCK_BYTES for gap in (to_gap, source_gap))
            return _Bursts(number, length * BLOCK_BYTES, *pitches)
        if number <= 1:
            return _Bursts(number, length, length, length)
        return _Bursts(number, length, _padded_pitch(to, length, to_gap), _padded_pitch(source, length, source_gap))

    def vector(self, site: CallSite, values: list[Any]) -> None:
        """Records a call whose first argument is a LocalTensor, whether or not the table of calls has it."""
        step = DryStep(site.node, site.name, Pipe.V, values[0].element)
        self._core.steps.append(step)
        tensors = [value for value in values if isinstance(value, Local)]
        rest = [value for value in values if not isinstance(value, Local)]
        meaning = CALLS.get(site.name)
        if meaning is not None and meaning.pipe is not Pipe.V:
            meaning = None
        reduces = meaning is not None and meaning.family is Family.REDUCTION
        scalars = []
        if meaning and (meaning.takes_scalar or meaning.name == "Cast") and rest:
            scalars.append(as_operand(rest.pop(0)))
        is_by_count = len(rest) == 1 or (reduces and len(rest) == 2 and rest[1] == 0)
        if is_by_count and is_integer(rest[0]):
            step.count = rest[0]
        if meaning:
            self._check_repeats(step, meaning, values)
        is_followed = meaning is not None and self._follow(step, meaning, tensors, scalars)
        if not is_followed and step.count != 0:
            for tensor in tensors:
                self._contents.forget(tensor.buffer)
        if reduces or meaning is None:  # it has, or may have, a wait of its own
            self._core.steps.append(_WAITS_FOR_VECTOR)

    def _follow(self, step: DryStep, meaning: Meaning, tensors: list[Local], scalars: list[Any]) -> bool:
        """Records what a call by count reads, writes and computes, and tells whether all of that is known."""
        count = step.count
        if not meaning.operation or count is None or count <= 0:
            return False
        if any(tensor.element not in SIZES for tensor in tensors):
            return False
        destination, *sources = tensors
        if meaning.family in (Family.REDUCTION, Family.UNARY):
            sources = sources[:1]  # any other is for work
        elif meaning.family is Family.ACCUMULATING:
            sources.append(destination)
        reduces = meaning.family is Family.REDUCTION
        written = _span(destination, SIZES[destination.element] * (1 if reduces else count))
        reads = [span for source in sources if (span := _span(source, count * SIZES[source.element]))]
        if written is None or len(reads) < len(sources):
            return False
        step.reads, step.writes = reads, [written]
        held = [self._contents.read(span, source.element, step) for span, source in zip(reads, sources, strict=True)]
        step.term = _formula(meaning.operation, held + scalars, tensors, step.node)
        self._contents.write(written, step, None if reduces else step.lanes)
        return True

    def _check_repeats(self, step: DryStep, meaning: Meaning, values: list[Any]) -> None:
        # A whole reduction takes its repeats in 32 bits, and so may a sort. Comparisons and gathers are not checked.
        is_checked = meaning.operation or meaning.family is Family.PARTIAL_REDUCTION
        if meaning.family is Family.REDUCTION or not (is_checked or meaning.name in ("Brcb", "PairReduceSum")):
            return
        position = meaning.position_of(Role.REPEATS)
        # Something always follows the repeats, which tells them from the count of another form.
        if position is not None and position + 1 < len(values):
            repeats = values[position]
            if is_integer(repeats) and repeats > MOST_REPEATS:
                self._run.narrowings.append(Narrowing(step.node, repeats, say("the repeat count"), MOST_REPEATS))

    def scalar(self, site: CallSite, tensor: Local | Pointer, index: Any, stored: Any) -> Any:
        """Records a SetValue or, if `stored` is None, a GetValue, whose value it returns."""
        step = DryStep(site.node, site.name, Pipe.S, tensor.element)
        step.bound_at = tensor.bound_at if isinstance(tensor, Pointer) else None
        self._core.steps.append(step)
        span = _span(advanced(tensor, index), SIZES[tensor.element])
        if span is None:
            self._core.steps.append(FULL_BARRIER)
            self._lose_track(tensor)
            return UNKNOWN
        if stored is not None:
            step.writes, step.term = [span], _as_term(stored, site.node)
            if isinstance(tensor, Local):
                self._contents.write(span, step, None)
            return None
        step.reads = [span]
        if tensor.element not in REALS:
            return UNKNOWN
        if isinstance(tensor, Pointer):
            return Term("input", (span.home,), site.node, start=span.begin // SIZES[tensor.element])
        return self._contents.read(span, tensor.element, step)


def _padded_pitch(place: Local | Pointer, length: int, gap: int) -> int:
    """Returns how far apart DataCopyPad's bursts start. Its gaps count bytes in GM, and blocks in UB."""
    if isinstance(place, Pointer):
        return length + gap
    return (-(-length // BLOCK_BYTES) + gap) * BLOCK_BYTES


def _as_term(operand: Any, node: Node) -> Term:
    return operand if isinstance(operand, Term) else Term("constant", (operand,), node)


def _formula(operation: str, operands: list[Any], tensors: list[Local], node: Node) -> Term:
    if not operands:
        return OPAQUE
    if operation == "cast":
        source, to = tensors[-1].element, tensors[0].element
        return operands[0] if source in REALS and to in REALS and source != to else OPAQUE
    if operation == "constant":
        return _as_term(operands[0], node)
    if operation in ("multiply_add", "scale_add") and len(operands) == 3:
        if len(tensors) == 2:  # the second factor is a scalar, and so comes last
            a, destination, b = operands
        else:
            a, b, destination = operands
        product, addend = ((a, b), destination) if operation == "multiply_add" else ((a, destination), b)
        return Term("+", (Term("*", product, node), addend), node)
    return Term(operation, tuple(operands), node)
