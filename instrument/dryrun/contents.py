"""What each part of a core's buffers holds, as formulas."""

from collections import defaultdict
from dataclasses import dataclass

from .record import DryStep, Span
from .values import OPAQUE, SIZES, Term

# How many earlier writes are kept for each buffer. It bounds the work on loops of scalar stores.
_REMEMBERED = 16


@dataclass
class _Written:
    span: Span
    step: DryStep
    lanes: int | None  # how many leading elements are data and not padding; None if all are


class Contents:
    """The latest writes to each buffer."""

    def __init__(self) -> None:
        self._writes: dict[object, list[_Written]] = defaultdict(list)  # by buffer, the latest first

    def write(self, span: Span, step: DryStep, lanes: int | None) -> None:
        kept = [earlier for earlier in self._writes[span.home] if not span.covers(earlier.span)]
        self._writes[span.home] = [_Written(span, step, lanes), *kept[:_REMEMBERED]]

    def forget(self, home: object) -> None:
        self._writes[home] = []

    def read(self, span: Span, element: str, reader: DryStep) -> Term:
        """Returns the span's formula, and notes on `reader` if it holds padding, or a later write amid older data."""
        writes = [written for written in self._writes[span.home] if written.span.overlaps(span)]
        if not writes:
            return OPAQUE
        latest = writes[0]
        if len(writes) > 1 and not latest.span.covers(span):
            if writes[1].span.covers(span):
                reader.mixed_with = latest.step
            return OPAQUE
        if latest.span.begin != span.begin or latest.step.element != element:
            return OPAQUE
        held = latest.span.bytes // SIZES[element]
        lanes = held if latest.lanes is None else min(held, latest.lanes)
        if lanes < span.bytes // SIZES[element]:
            reader.lanes = min(lanes, reader.lanes or lanes)
        return latest.step.term
