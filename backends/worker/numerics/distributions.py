"""Describes the values of a tensor."""

import math

import torch

_MOST_FOR_A_MEDIAN = 4096


def typical(values: torch.Tensor) -> float:
    some = as_reals(values).flatten()[:: max(1, values.numel() // _MOST_FOR_A_MEDIAN) | 1].abs()
    some = some[some.isfinite() & (some > 0)]
    return some.median().item() if len(some) else 0.0


def as_reals(values: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(values.resolve_conj()) if values.is_complex() else values).double().flatten()


_FEWEST_FOR_A_PATTERN = 8


def has_structure(values: torch.Tensor) -> bool:
    """A mask, sorted keys or a triangle: an operator may rely on that, so random values are not its domain."""
    if values.numel() < _FEWEST_FOR_A_PATTERN or (distinct := len(values.float().unique())) == 1:
        return False
    is_sorted = values.shape[-1] > 3 and bool((values[..., 1:] >= values[..., :-1]).all())
    is_matrix = values.dim() > 1 and math.prod(values.shape[-2:]) > max(values.shape[-2:])
    is_triangle = is_matrix and (torch.equal(values, values.tril()) or torch.equal(values, values.triu()))
    return distinct == 2 or is_sorted or is_triangle
