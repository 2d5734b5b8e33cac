"""The reference of one call, computed in each of the ways that a correct operator might match."""

import contextlib
from collections.abc import Callable, Sequence
from functools import cached_property

import torch

from ..errors import first_line
from .one_type import InOneType

Function = Callable[..., list[torch.Tensor]]
# Parts equal inputs, zeros and integers too, so that an index of the largest may come out either way.
_TIE_BREAK = 1e-9


class References:
    """The results of a reference in several precisions. Each is None if it raises, and `error` then has its words.

    `wide`, in float64, is computed at once. The others are needed only if the operator disagrees with it.
    """

    def __init__(self, function: Function, tensors: Sequence[torch.Tensor], data: Sequence[int]) -> None:
        """Computes `wide`. `data` has the positions of the tensors that `jittered` may move."""
        self.tensors = tensors
        self.error = ""
        self.has_casts = False  # as `InOneType.has_casts`
        self._function = function
        self._data = data
        self.wide = self._computed(tensors, torch.float64)

    @cached_property
    def native(self) -> list[torch.Tensor] | None:
        """The results in the types that the reference itself uses."""
        return self._computed(self.tensors, None)

    @cached_property
    def single(self) -> list[torch.Tensor] | None:
        """The results in float32. A formula that overflows or cancels there may do so on the device too."""
        if any(tensor.dtype == torch.float64 for tensor in self.tensors):
            return None
        return self._computed(self.tensors, torch.float32)

    def jittered(self, breaks_ties: bool) -> list[list[torch.Tensor]]:
        """Returns the results with every input moved by up to one ULP, and then the other way.

        What that changes, rounding may change too.
        """
        steps = self._random_steps(breaks_ties)
        if not steps:
            return []
        found = []
        for sign in (1, -1):
            moved = list(self.tensors)
            for position, step in steps.items():
                moved[position] = moved[position].double() + sign * step
            if results := self._computed(moved, torch.float64):
                found.append(results)
        return found

    def _random_steps(self, breaks_ties: bool) -> dict[int, torch.Tensor]:
        generator = torch.Generator().manual_seed(0)
        least = _TIE_BREAK if breaks_ties else 0.0
        steps = {}
        for position in self._data:
            tensor = self.tensors[position]
            shares = torch.rand(tensor.shape, generator=generator, dtype=torch.float64) * 2 - 1
            if tensor.is_floating_point():
                ulps = torch.finfo(tensor.dtype).eps * tensor.double().abs()
                steps[position] = (shares * (ulps + least)).nan_to_num(0, 0, 0)
            elif breaks_ties:
                steps[position] = shares * least
        return steps

    def _computed(self, tensors: Sequence[torch.Tensor], dtype: torch.dtype | None) -> list[torch.Tensor] | None:
        mode = InOneType(dtype) if dtype else None
        if mode:
            tensors = [mode.cast(tensor) for tensor in tensors]
        arguments = [tensor.clone() for tensor in tensors]
        try:
            with mode or contextlib.nullcontext():
                results = self._function(*arguments)
        except Exception as error:
            self.error = first_line(error)
            return None
        if mode and mode.has_casts:
            self.has_casts = True
        return [result.detach().cpu() for result in results]
