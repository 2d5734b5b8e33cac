"""Recognises how a kernel has misread the factors of a matrix product, from the elements that go into a wrong one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np

from .....core.derivation import ProductMistake

_LINE_BYTES, _FRACTAL_LINES = 32, 16


@dataclass(frozen=True)
class Factor:
    """One argument's part in one element of a product. Both arrays hold flat indices."""

    name: str
    shape: tuple[int, ...]
    itemsize: int
    read: np.ndarray  # as often as each was loaded
    wanted: np.ndarray  # ascending, and so along K

    @property
    def is_right(self) -> bool:
        return np.array_equal(np.sort(self.read), self.wanted)

    @property
    def lost(self) -> np.ndarray:
        """The places along K that were not read."""
        return np.flatnonzero(~np.isin(self.wanted, self.read))

    @property
    def doubled(self) -> np.ndarray:
        """The places along K that were read more than once."""
        indices, counts = np.unique(self.read, return_counts=True)
        return np.flatnonzero(np.isin(self.wanted, indices[counts > 1]))

    @property
    def foreign(self) -> np.ndarray:
        return np.setdiff1d(self.read, self.wanted)


def mistake_in(factors: Mapping[str, Factor]) -> ProductMistake | None:
    """Returns what is amiss, if the two arguments that give the most elements give as many as each other."""
    if len(factors) < 2:
        return None
    one, other, *rest = sorted(factors.values(), key=lambda factor: -len(factor.wanted))
    depth = len(one.wanted)
    if depth < 2 or len(other.wanted) != depth or any(len(factor.wanted) == depth for factor in rest):
        return None
    wrong = [factor for factor in (one, other) if not factor.is_right]
    mistakes = chain(
        (_of_layout(factor) for factor in wrong if len(factor.foreign)),
        (_along_depth(factor, len(wrong)) for factor in wrong),
        (_of_offset(factor) for factor in (*wrong, *rest)),
    )
    return next(filter(None, mistakes), None)


def _of_offset(factor: Factor) -> ProductMistake | None:
    if not len(factor.foreign) or not len(factor.lost):
        return None
    read, wanted = int(factor.read.min()), int(factor.wanted[0])
    return ProductMistake("offset", factor.name, len(factor.wanted), amount=read, wanted=wanted)


def _along_depth(factor: Factor, wrong_factors: int) -> ProductMistake | None:
    lost, doubled, foreign, depth = factor.lost, factor.doubled, factor.foreign, len(factor.wanted)
    if len(foreign):
        if len(lost):
            return None
        goes_on = _step_of(np.union1d(factor.wanted, foreign)) and len(foreign) < depth
        return ProductMistake("overrun" if goes_on else "not-cleared", factor.name, depth, amount=len(foreign))
    if len(doubled):
        # Where only one factor repeats a step, its offset has not moved on.
        kind = "stuck" if wrong_factors == 1 and len(lost) else "doubled"
        return ProductMistake(kind, factor.name, depth, _first_run(doubled))
    is_the_end = lost[-1] == depth - 1 and len(lost) == depth - lost[0]
    return ProductMistake("tail" if is_the_end else "lost", factor.name, depth, _first_run(lost), amount=len(lost))


def _of_layout(factor: Factor) -> ProductMistake | None:
    read, wanted, depth = np.unique(factor.read), factor.wanted, len(factor.wanted)
    if len(factor.shape) < 2:
        return None
    rows, columns = factor.shape[-2:]
    start = wanted - wanted % (rows * columns)
    row, column = np.divmod(wanted - start, columns)

    def is_read(indices: np.ndarray) -> bool:
        """An index past the tensor's end is in no load of it."""
        return np.array_equal(read, np.unique(indices[indices < math.prod(factor.shape)]))

    line = _LINE_BYTES // factor.itemsize
    if is_read(start + column * rows + row):
        return ProductMistake("transposed", factor.name, depth)
    if is_read(start + _in_nz(row, column, rows, line)):
        return ProductMistake("nd-as-nz", factor.name, depth)
    if _is_nz_read_as_nd(factor, read, line):
        return ProductMistake("nz-as-nd", factor.name, depth)
    pitch = _pitch_of(read, wanted, int(start[0]), columns)
    if pitch and is_read(start + row * pitch + column):
        return ProductMistake("pitch", factor.name, depth, amount=pitch, wanted=columns)
    return None


def _in_nz(row: np.ndarray, column: np.ndarray, rows: int, line: int) -> np.ndarray:
    height = -(-rows // _FRACTAL_LINES) * _FRACTAL_LINES
    return column // line * height * line + row * line + column % line


def _is_nz_read_as_nd(factor: Factor, read: np.ndarray, line: int) -> bool:
    """The tensor's last axis is a line, and its columns of fractals are the third or the fourth from the end."""
    if factor.shape[-1] != line or len(read) != len(factor.wanted):
        return False
    for axes in range(3, min(len(factor.shape), 4) + 1):
        columns, size = factor.shape[-axes] * line, math.prod(factor.shape[-axes:])
        row, column = np.divmod(read % size, columns)
        if np.array_equal(np.sort(read - read % size + _in_nz(row, column, size // columns, line)), factor.wanted):
            return True
    return False


def _pitch_of(read: np.ndarray, wanted: np.ndarray, start: int, columns: int) -> int:
    """Returns the pitch at which a column was read, or the second row. Of a later row, any offset would fit one."""
    if _step_of(wanted) == columns:
        return _step_of(read)
    return int(read[0] - wanted[0]) + columns if (wanted[0] - start) // columns == 1 else 0


def _step_of(indices: np.ndarray) -> int:
    """Returns the distance between ascending indices if it is always the same, and otherwise 0."""
    steps = np.unique(np.diff(indices))
    return int(steps[0]) if len(steps) == 1 else 0


def _first_run(places: np.ndarray) -> tuple[int, int]:
    run = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)[0]
    return int(run[0]), int(run[-1])
