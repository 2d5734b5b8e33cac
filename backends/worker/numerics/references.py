"""The reference of one sample, computed in each of the ways that a correct operator might match."""

import contextlib
from collections.abc import Callable, Sequence
from functools import cached_property

import torch

from .one_type import InOneType

Function = Callable[..., list[torch.Tensor]]
_TIE_BREAK = 1e-9


class References:
    """`wide` is in float64, and is None if that cannot be had. The others are computed only if it disagrees."""

    def __init__(self, function: Function, tensors: Sequence[torch.Tensor], data: Sequence[int]) -> None:
        self._function, self.tensors, self._data = function, tensors, data
        self.error, self.has_casts = "", False
        self.wide = self._in(torch.float64, tensors)

    def _in(self, dtype: torch.dtype | None, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor] | None:
        mode = InOneType(dtype) if dtype else None
        arguments = [(mode.cast(tensor) if mode else tensor).clone() for tensor in tensors]
        try:
            with mode or contextlib.nullcontext():
                results = self._function(*arguments)
        except Exception as error:
            self.error = str(error).strip().partition("\n")[0] or type(error).__name__
            return None
        self.has_casts |= mode is not None and mode.has_casts
        return [result.detach().cpu() for result in results]

    @cached_property
    def native(self) -> list[torch.Tensor] | None:
        return self._in(None, self.tensors)

    @cached_property
    def single(self) -> list[torch.Tensor] | None:
        """A formula that overflows or cancels in float32 may do so on the device too."""
        is_double = any(tensor.dtype == torch.float64 for tensor in self.tensors)
        return None if is_double else self._in(torch.float32, self.tensors)

    def jittered(self, breaks_ties: bool) -> list[list[torch.Tensor]]:
        """With every input moved by up to one ULP, and then the other way. What that changes, rounding may too."""
        generator, steps = torch.Generator().manual_seed(0), {}
        for at in self._data:
            tensor = self.tensors[at]
            share = torch.rand(tensor.shape, generator=generator, dtype=torch.float64) * 2 - 1
            unit = torch.finfo(tensor.dtype).eps * tensor.double().abs() if tensor.is_floating_point() else 0
            if tensor.is_floating_point() or breaks_ties:
                steps[at] = (share * (unit + _TIE_BREAK * breaks_ties)).nan_to_num(0, 0, 0)
        moved = (
            [t.double() + sign * steps[at] if at in steps else t for at, t in enumerate(self.tensors)]
            for sign in (1, -1)
        )
        return [results for tensors in moved if steps and (results := self._in(torch.float64, tensors))]
