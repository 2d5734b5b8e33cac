"""Spoils an output on purpose, to see whether a test notices."""

import math
from typing import Literal

import numpy as np
import torch


def corrupt(output: torch.Tensor, how: Literal["garbage", "nan", "shifted"], only_one: bool) -> None:
    """Overwrites an output, or only its middle element. Where `how` would change nothing, garbage has to do."""
    values = output.detach().cpu()
    if how == "shifted":
        wrong = _shifted(values)
    elif how == "nan" and values.is_floating_point():
        wrong = torch.full_like(values, math.nan)
    else:
        wrong = _garbage(values)
    if only_one and values.numel():
        middle = values.numel() // 2
        mostly_right = values.flatten().clone()
        mostly_right[middle] = wrong.flatten()[middle]
        wrong = mostly_right
    output.detach().copy_(wrong.reshape(output.shape))


def _shifted(values: torch.Tensor) -> torch.Tensor:
    """Moves each row round by a third, which keeps its range and its sum."""
    rows = values.squeeze()
    if rows.dim() == 0 or not rows.numel():
        return _garbage(values)
    cut = math.ceil(rows.shape[-1] / 3)
    shifted = torch.cat([rows[..., cut:], rows[..., :cut]], -1)
    return _garbage(values) if torch.equal(shifted, rows) else shifted


def _garbage(values: torch.Tensor) -> torch.Tensor:
    """Returns values far from these. They are finite, so a test that only looks for NaN is seen to check nothing."""
    if not values.is_floating_point():
        # torch cannot invert its wider unsigned types.
        return torch.from_numpy(np.asarray(~values.numpy()))
    # The other sign and twice the size beat any rtol. An offset of hundreds beats any atol, and varies along a row.
    wide = values.double().nan_to_num(0, 0, 0)
    offsets = 100 * (1 + torch.arange(wide.numel()).reshape(wide.shape) % 7)
    signs = torch.where(wide < 0, -1, 1)
    limit = torch.finfo(values.dtype).max
    return (-2 * wide - signs * offsets).clamp(-limit, limit).to(values.dtype)
