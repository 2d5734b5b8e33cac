"""Shades a row of cells by their shares of wrong elements."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

_SHADES = 4  # in report.css, besides that for no error


def shaded_runs(wrong: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[int, int, str]]:
    """Yields the first cell of each run with one shade, the cell after its last, and its class in report.css."""
    shades = np.ceil(_SHADES * wrong / sizes)
    for shade, group in groupby(range(len(shades)), lambda cell: shades[cell]):
        cells = list(group)
        yield cells[0], cells[-1] + 1, f"shade{int(shade)}"
