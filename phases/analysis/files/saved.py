"""What a reader returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Saved:
    values: np.ndarray
    dtype: str | None  # None for text that does not say
    has_shape: bool = True  # false for raw bytes and text, which are just so many values
    resolution: float = 0.0  # what was lost in printing them
    notes: list[str] = field(default_factory=list)


Contents = dict[str, Saved]  # by name; "" for a file's one unnamed tensor
