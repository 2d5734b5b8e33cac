"""Gets the expected values for some rows of a batch, where the reference for all of it would cost too much."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..cases.tensors import leaves
from ..numerics.repeatability import agree

_MOST_ROWS = 64
_MOST_ELEMENTS = 2**24  # in the chosen rows together
# Another batch may take another order of summation. Statistics over the batch move its results by far more.
_SLACK = 1e-5


def spread_rows(rows: torch.Tensor, row_elements: int) -> torch.Tensor:
    """Picks among these rows evenly, from the first to the last, so that many cores have a part in them."""
    count = min(len(rows), max(2, min(_MOST_ROWS, _MOST_ELEMENTS // max(row_elements, 1))))
    return rows[torch.linspace(0, len(rows) - 1, count, dtype=torch.float64).round().long()]


def batched_inputs(inputs: Sequence[Any], batch: int) -> list[list[int]]:
    """Lists the guesses at which inputs have a row for each of the batch's: all of that length, or only the first."""
    numbers = [at for at, value in enumerate(inputs) if isinstance(value, torch.Tensor) and value.shape[:1] == (batch,)]
    if len(numbers) > 1:
        return [numbers, numbers[:1]]
    return [numbers] if numbers else []


def with_rows(inputs: Sequence[Any], batched: Sequence[int], rows: torch.Tensor) -> list[Any]:
    """Returns the inputs with only these rows of the batched ones."""
    return [value[rows] if number in batched else value for number, value in enumerate(inputs)]


def row_by_row(
    reference: Callable[[Sequence[Any]], Any], inputs: Sequence[Any], batched: Sequence[int]
) -> torch.Tensor | None:
    """Returns the reference's first result, if each row of that depends on the same row of the inputs alone.

    That is tried by giving it fewer of the rows, in another order.
    """
    count = len(inputs[batched[0]])
    if count < 2:
        return None
    others = torch.arange(count - 1, count // 2 - 1, -1)
    try:
        expected = leaves(reference(with_rows(inputs, batched, torch.arange(count))))[0]
        again = leaves(reference(with_rows(inputs, batched, others)))[0]
    except Exception:
        return None
    return expected if expected.shape[:1] == (count,) and agree(again, expected[others], _SLACK) else None
