"""What a reader returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....core.messages import Message


class TitleNumber(NamedTuple):
    """A word of a title that could be a value."""

    line: int
    word: str


class EmptyRow(NamedTuple):
    """A row without values, which could stand for NaN."""

    line: int
    values_before: int


@dataclass
class Omitted:
    """What the reader of a text passed over, though it could have been data.

    Against a file that omits nothing, the number of values settles it. Two texts must omit the same.
    """

    numbers: list[TitleNumber] = field(default_factory=list)
    empty_rows: list[EmptyRow] = field(default_factory=list)
    has_blank_edge: bool = False  # a blank line before or after a single column


@dataclass
class Saved:
    """One tensor of a file."""

    values: np.ndarray
    dtype: str | None  # None for text that does not say
    has_shape: bool = True  # false for raw bytes and text, which are just so many values
    resolution: float = 0.0  # what was lost in printing them
    notes: list[Message] = field(default_factory=list)
    omitted: Omitted = field(default_factory=Omitted)
    nesting: tuple[int, ...] = ()  # of a printed tensor: the shape that its brackets give, less any axes of 1


Contents = dict[str, Saved]  # by name; "" for a file's one unnamed tensor
