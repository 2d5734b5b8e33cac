"""What a reader returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Omitted:
    """What the reader of a text passed over, though it could have been data.

    Against a file that omits nothing, the number of values settles it. Two texts must omit the same.
    """

    numbers: list[tuple[int, str]] = field(default_factory=list)  # in titles, each with its line
    empty_rows: list[tuple[int, int]] = field(default_factory=list)  # the line, and how many values precede it
    has_blank_edge: bool = False  # a blank line before or after a single column


@dataclass
class Saved:
    values: np.ndarray
    dtype: str | None  # None for text that does not say
    has_shape: bool = True  # false for raw bytes and text, which are just so many values
    resolution: float = 0.0  # what was lost in printing them
    notes: list[str] = field(default_factory=list)
    omitted: Omitted = field(default_factory=Omitted)
    nesting: tuple[int, ...] = ()  # of a printed tensor: the shape that its brackets give, less any axes of 1


Contents = dict[str, Saved]  # by name; "" for a file's one unnamed tensor
