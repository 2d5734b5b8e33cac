"""What each part of a core's buffers holds, as formulas."""

from collections import defaultdict
from dataclasses import dataclass

from .record import Span, Step
from .values import OPAQUE, SIZES, Term

_REMEMBERED = 16


@dataclass
class _Piece:
    span: Span
    step: Step
    lanes: int | None  # how many leading elements are data and not padding; None if all are


class Contents:
    def __init__(self) -> None:
        self._pieces: dict[object, list[_Piece]] = defaultdict(list)  # by buffer, the latest first

    def write(self, span: Span, step: Step, lanes: int | None) -> None:
        kept = [p for p in self._pieces[span.home] if p.span.begin < span.begin or p.span.end > span.end]
        self._pieces[span.home] = [_Piece(span, step, lanes), *kept[:_REMEMBERED]]

    def forget(self, home: object) -> None:
        self._pieces[home] = []

    def read(self, span: Span, element: str, reader: Step) -> Term:
        """Also notes on `reader` whether the span holds padding, or a later write amid older data."""
        pieces = [piece for piece in self._pieces[span.home] if piece.span.overlaps(span)]
        if not pieces:
            return OPAQUE
        latest = pieces[0]
        if len(pieces) > 1 and (latest.span.begin > span.begin or latest.span.end < span.end):
            if pieces[1].span.begin <= span.begin and pieces[1].span.end >= span.end:
                reader.mixed_with = latest.step
            return OPAQUE
        if latest.span.begin != span.begin or latest.step.element != element:
            return OPAQUE
        held = (latest.span.end - span.begin) // SIZES[element]
        lanes = held if latest.lanes is None else min(held, latest.lanes)
        if lanes < (span.end - span.begin) // SIZES[element]:
            reader.lanes = min(lanes, reader.lanes or lanes)
        return latest.step.term
