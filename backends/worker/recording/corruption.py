"""Spoils an output on purpose, to see whether a test notices."""

import numpy as np
import torch


def corrupt(output: torch.Tensor, how: str, only_one: bool) -> None:
    values = output.detach().cpu()
    if how == "shifted":
        wrong = _shifted(values)
    elif how == "nan" and values.is_floating_point():
        wrong = torch.full_like(values, float("nan"))
    else:
        wrong = _garbage(values)
    if only_one and values.numel():
        at, mostly_right = values.numel() // 2, values.flatten().clone()
        mostly_right[at] = wrong.flatten()[at]
        wrong = mostly_right
    output.detach().copy_(wrong.reshape(output.shape))


def _shifted(values: torch.Tensor) -> torch.Tensor:
    """Moves each row round by a third. Where that changes nothing, garbage has to do."""
    rows = values.squeeze()
    if rows.dim() == 0 or not rows.numel():
        return _garbage(values)
    cut = -(-rows.shape[-1] // 3)
    shifted = torch.cat([rows[..., cut:], rows[..., :cut]], -1)
    return _garbage(values) if torch.equal(shifted, rows) else shifted


def _garbage(values: torch.Tensor) -> torch.Tensor:
    """Garbage is finite, so that a test which only looks for NaN is seen to check nothing."""
    if not values.is_floating_point():
        # torch cannot invert its wider unsigned types.
        return torch.from_numpy(np.asarray(~values.numpy()))
    wide = values.double().nan_to_num(0, 0, 0)
    pattern = 1 + torch.arange(wide.numel()).reshape(wide.shape) % 7
    limit = torch.finfo(values.dtype).max
    return (-2 * wide - 100 * pattern * torch.where(wide < 0, -1, 1)).clamp(-limit, limit).to(values.dtype)
