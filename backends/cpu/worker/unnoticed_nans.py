"""Finds a NaN that a program's own check lets through, as one of the form `if (difference > bound)` does."""

from collections.abc import Callable, Sequence

import torch

# Two elements of 16 bits, low one first, that are NaN in the type. A check of bfloat16 sees numbers in the other two.
_NAN_PATTERNS = {
    torch.float16: (0x7E00, 0x7E00),
    torch.float32: (0x7F00, 0x7FC0),
    torch.bfloat16: (0x7FC0, 0x7FC0),
}


def count_unnoticed_nans(outputs: Sequence[torch.Tensor], passes: Callable[[list[torch.Tensor]], bool]) -> int:
    """Returns how many NaNs an output has, if the check passes only because it is blind to them, and otherwise 0.

    It is blind if it also passes an output of nothing but NaN. It expects a number there if it fails a large one.
    """
    for position, output in enumerate(outputs):

        def passes_with(values: torch.Tensor, position: int = position) -> bool:
            return passes([*outputs[:position], values, *outputs[position + 1 :]])

        values = _as_blindly_read(output.detach().cpu().contiguous().flatten(), passes_with)
        if values is None or not (nans := values.isnan()).any():
            continue
        if not passes_with(values.masked_fill(nans, torch.finfo(values.dtype).max)):
            return int(nans.sum())
    return 0


def _as_blindly_read(output: torch.Tensor, passes_with: Callable[[torch.Tensor], bool]) -> torch.Tensor | None:
    """Returns the output in the type in which the check is blind to NaN, if it is, and if it may hold any.

    Nothing says what type a program's bytes have, so the check is asked.
    """
    if output.dtype.is_floating_point:
        return output if output.isnan().any() and passes_with(torch.full_like(output, torch.nan)) else None
    # What is NaN in any of the three types has a NaN among its halves.
    if output.dtype != torch.uint8 or output.nbytes % 2 or not output.view(torch.float16).isnan().any():
        return None

    def passes_filled(dtype: torch.dtype) -> bool:
        halves = output.nbytes // 2
        return passes_with(torch.tensor(_NAN_PATTERNS[dtype], dtype=torch.int16).repeat(halves)[:halves])

    if not passes_filled(torch.bfloat16):
        return None
    if passes_filled(torch.float16):
        return output.view(torch.float16)
    is_float = output.nbytes % 4 == 0 and passes_filled(torch.float32)
    return output.view(torch.float32 if is_float else torch.bfloat16)
