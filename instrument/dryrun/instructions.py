"""The places that copies, vector calls and scalar accesses touch, and the formulas that they leave there."""

from typing import Any

from ..ascendc import api
from .contents import Contents
from .expressions import CallSite, advanced, as_term
from .record import CoreRun, DryRun, Narrowing, Signal, Span, Step
from .values import OPAQUE, REALS, SIZES, UNKNOWN, Local, Pointer, Struct, Stuck, Term

_BLOCK = 32
_MOST_BURSTS = 4095
_MOST_LISTED_BURSTS = 64
_SYMBOLS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Adds": "+", "Muls": "*", "Maxs": "max", "Mins": "min"}
_SYMBOLS |= {"Ln": "log", "LeakyRelu": "leaky_relu", "ReduceSum": "sum", "ReduceMax": "amax", "ReduceMin": "amin"}
_FOLLOWED = (*api.BINARY, *api.UNARY, *api.TAKES_SCALAR, *api.ACCUMULATING, *api.REDUCTIONS, "Cast")


def _span(place: Any, size: Any, skipped: int = 0) -> Span | None:
    if not isinstance(place, Local | Pointer) or type(place.offset) is not int or type(size) is not int:
        return None
    if isinstance(place, Pointer):
        return Span(place.tensor, place.offset + skipped, place.offset + skipped + size)
    begin = place.slot * place.buffer.bytes + place.offset + skipped
    return Span(place.buffer, begin, begin + size)


class Instructions:
    def __init__(self, run: DryRun, core: CoreRun, contents: Contents) -> None:
        self._run, self._core, self._contents = run, core, contents
        self.is_atomic = False

    def copy(self, site: CallSite, values: list[Any]) -> None:
        to, source, size, *padding = values
        if not isinstance(to, Local | Pointer) or not isinstance(source, Local | Pointer) or to.element not in SIZES:
            raise Stuck(site.node, "copies a tensor that is not followed")
        pipe = "MTE2" if isinstance(source, Pointer) else "MTE3" if isinstance(to, Pointer) else "V"
        step = Step(site.node, site.name, pipe, to.element, is_atomic=self.is_atomic and pipe == "MTE3")
        step.bound_at = next((place.bound_at for place in (to, source) if isinstance(place, Pointer)), None)
        self._core.steps.append(step)
        bursts = self._bursts(step, size, (to, source))
        if bursts is None or UNKNOWN in (to.offset, source.offset):
            self._core.is_exact = False
            return self._contents.forget(getattr(to, "buffer", None))
        count, length, steps = bursts
        for spans, place, pitch in zip((step.writes, step.reads), (to, source), steps, strict=True):
            is_dense = pitch == length or count > _MOST_LISTED_BURSTS
            self._core.is_exact &= pitch == length or not is_dense
            runs = [(0, (count - 1) * pitch + length)] if is_dense else [(n * pitch, length) for n in range(count)]
            spans += [span for start, run in runs if count and length and (span := _span(place, run, start))]
        if len(step.reads) == len(step.writes) == 1:
            loaded = (
                Term("input", (source.tensor,), site.node, source.offset // SIZES[to.element])
                if isinstance(source, Pointer)
                else None
            )
            step.term = loaded or self._contents.read(step.reads[0], to.element, step)
        if isinstance(to, Local):
            is_padded = padding and isinstance(padding[0], Struct) and padding[0]["rightPadding"] != 0
            if is_padded and len(step.writes) == 1 and type(value := padding[0]["paddingValue"]) in (int, float):
                step.padding = (length // SIZES[to.element], value) if padding[0]["isPad"] == 1 else None
            for span in step.writes:
                rounded = span._replace(end=span.end + -(span.end - span.begin) % _BLOCK) if is_padded else span
                self._contents.write(rounded, step, step.lanes)

    def _bursts(self, step: Step, size: Any, places: tuple[Any, Any]) -> tuple[int, int, list[int]] | None:
        """How many, how long in bytes, and how far apart in the destination and in the source."""
        width = SIZES[step.element]
        if type(size) is int:
            step.count, step.dropped = size, size * width % _BLOCK // width
            length = max(size - step.dropped, 0) * width
            return 1, length, [length, length]
        fields = (
            [size[name] for name in ("blockCount", "blockLen", "dstStride", "srcStride")]
            if isinstance(size, Struct) and "blockLen" in size.cells
            else [UNKNOWN]
        )
        if not all(type(field) is int for field in fields):
            return None
        count, length, *gaps = fields
        if count > _MOST_BURSTS:
            self._run.narrowings.append(Narrowing(step.node, count, "the block count", _MOST_BURSTS))
        if step.name == "DataCopy":
            return count, length * _BLOCK, [(length + gap) * _BLOCK for gap in gaps]
        in_ub = -(-length // _BLOCK)
        pitches = [
            length + gap if isinstance(p, Pointer) else (in_ub + gap) * _BLOCK
            for p, gap in zip(places, gaps, strict=True)
        ]
        return count, length, pitches if count > 1 else [length, length]

    def vector(self, site: CallSite, values: list[Any]) -> None:
        name, to = site.name, values[0]
        tensors = [value for value in values if isinstance(value, Local)]
        rest = [value for value in values if not isinstance(value, Local)]
        scalar = [as_term(rest.pop(0))] if name in (*api.TAKES_SCALAR, "Cast") and rest else []
        step = Step(site.node, name, "V", to.element)
        self._core.steps.append(step)
        reduces = name in api.REDUCTIONS
        self._check_repeats(step, rest)
        by_count = len(rest) == 1 or (reduces and len(rest) == 2 and rest[1] == 0)
        step.count = rest[0] if by_count and type(rest[0]) is int else None
        sources = (
            tensors[1:2] if reduces or name in api.UNARY else tensors[1:] + tensors[:1] * (name in api.ACCUMULATING)
        )
        spans = [_span(t, step.count and step.count * SIZES.get(t.element, 0)) for t in sources]
        written = _span(to, SIZES.get(to.element, 0) * (1 if reduces else step.count or 0))
        if (
            name in _FOLLOWED
            and step.count
            and step.count > 0
            and written
            and all(spans)
            and all(t.element in SIZES for t in tensors)
        ):
            step.reads, step.writes = [span for span in spans if span], [written]
            operands = [self._contents.read(span, t.element, step) for span, t in zip(step.reads, sources, strict=True)]
            step.term = _formula(step, operands + scalar, tensors)
            self._contents.write(written, step, None if reduces else step.lanes)
        elif step.count != 0:
            for tensor in tensors:
                self._contents.forget(tensor.buffer)
        if reduces or name not in api.VECTOR:  # it has, or may have, a wait of its own
            self._core.steps.append(Signal("join", "V", "S"))

    def _check_repeats(self, step: Step, rest: list[Any]) -> None:
        if step.name in api.PARTIAL_REDUCTIONS or step.name in ("Brcb", "PairReduceSum"):
            repeats = rest[1:2] if step.name.startswith("Whole") else rest[:1]
        else:
            repeats = rest[1:2] if len(rest) > 2 and step.name in _FOLLOWED and step.name not in api.REDUCTIONS else []
        self._run.narrowings += [
            Narrowing(step.node, n, "the repeat count", 255) for n in repeats if type(n) is int and n > 255
        ]

    def scalar(self, site: CallSite, tensor: Local | Pointer, index: Any, stored: Any) -> Any:
        step, span = (
            Step(site.node, site.name, "S", tensor.element),
            _span(advanced(tensor, index), SIZES[tensor.element]),
        )
        is_global = isinstance(tensor, Pointer)
        step.bound_at = tensor.bound_at if isinstance(tensor, Pointer) else None
        self._core.steps.append(step)
        if span is None:
            self._core.is_exact = False
            self._core.steps.append(Signal("join", "ALL", "S"))
            return self._contents.forget(getattr(tensor, "buffer", None)) or UNKNOWN
        if stored is not None:
            step.writes, step.term = (
                [span],
                stored if isinstance(stored, Term) else Term("constant", (stored,), site.node),
            )
            return None if is_global else self._contents.write(span, step, None)
        step.reads = [span]
        if tensor.element not in REALS:
            return UNKNOWN
        loaded = Term("input", (span.home,), site.node, span.begin // SIZES[tensor.element])
        return loaded if is_global else self._contents.read(span, tensor.element, step)


def _formula(step: Step, operands: list[Any], tensors: list[Local]) -> Term:
    name, node = step.name, step.node
    if name == "Cast":
        source, to = tensors[-1].element, tensors[0].element
        return operands[0] if source in REALS and to in REALS and source != to else OPAQUE
    if name == "Duplicate":
        return operands[0] if isinstance(operands[0], Term) else Term("constant", (operands[0],), node)
    if name in api.ACCUMULATING and len(operands) == 3:
        a, b, c = operands
        product, addend = ((a, b), c) if name == "MulAddDst" else ((a, c), b)
        return Term("+", (Term("*", product, node), addend), node)
    return Term(_SYMBOLS.get(name, name.lower()), tuple(operands), node)
