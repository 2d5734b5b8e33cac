"""Describes the values of a tensor."""

import math

import torch

_MOST_FOR_A_MEDIAN = 4096  # elements that are sampled
_FEWEST_FOR_A_PATTERN = 8  # fewer elements show one by chance
_SHORTEST_SORTED_ROW = 4  # as for rows
_CORNER = 8  # elements along each axis that are looked at first


def as_reals(values: torch.Tensor) -> torch.Tensor:
    """Returns the values flat and in float64. A complex one gives two."""
    if values.is_complex():
        values = torch.view_as_real(values.resolve_conj())
    return values.double().flatten()


def typical(values: torch.Tensor) -> float:
    """Returns the median size of the values that are finite and not zero, or 0 if there are none."""
    # An odd step does not keep to one column of rows whose length is a power of two.
    step = max(1, values.numel() // _MOST_FOR_A_MEDIAN) | 1
    sizes = (as_reals(values)[::step] if values.is_complex() else values.flatten()[::step].double()).abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return sizes.median().item() if len(sizes) else 0.0


def has_structure(values: torch.Tensor) -> bool:
    """Tells whether this is a mask, sorted keys or a triangle, which an operator may rely on."""
    if values.numel() < _FEWEST_FOR_A_PATTERN:
        return False
    if _is_plainly_irregular(values):
        return False
    distinct = len(values.float().unique())
    if distinct <= 2:
        return distinct == 2
    if values.shape[-1] >= _SHORTEST_SORTED_ROW and _ascends(values):
        return True
    return _is_triangle(values)


def _is_plainly_irregular(values: torch.Tensor) -> bool:
    """Tells whether one corner already rules out every structure, which spares a large tensor its sorting."""
    corner = values[(slice(_CORNER),) * values.dim()]
    is_sorted = values.shape[-1] >= _SHORTEST_SORTED_ROW and _ascends(corner)
    return len(corner.float().unique()) > 2 and not is_sorted and not _is_triangle(corner)


def _is_triangle(values: torch.Tensor) -> bool:
    is_matrix = values.dim() > 1 and math.prod(values.shape[-2:]) > max(values.shape[-2:])
    return is_matrix and (torch.equal(values, values.tril()) or torch.equal(values, values.triu()))


def _ascends(values: torch.Tensor) -> bool:
    return bool((values[..., 1:] >= values[..., :-1]).all())
