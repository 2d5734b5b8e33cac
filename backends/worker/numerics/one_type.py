"""Runs torch code with every real tensor in one type, whatever casts it has."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..cases.tensors import map_leaves

_CASTS = ("half", "bfloat16", "float", "double")
# An attribute such as `dtype`, or a view of the same bits, has to be that of the tensor itself.
_LEFT_ALONE = ("__get__", "view")


class InOneType(TorchFunctionMode):
    """Casts the real arguments of every torch call to one type, and makes every cast to a real type give it."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype
        self.has_casts = False  # it met one, so the type of the result is the author's choice, and not PyTorch's

    def cast(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self._dtype) if tensor.is_floating_point() else tensor

    def _substitute(self, dtype: torch.dtype) -> torch.dtype:
        self.has_casts = True
        return self._dtype if dtype.is_floating_point else dtype

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        if name in _CASTS:
            self.has_casts = True
            return args[0].to(self._dtype)
        if name not in _LEFT_ALONE:
            args, kwargs = map_leaves((args, kwargs), torch.dtype, self._substitute)
            args, kwargs = map_leaves((args, kwargs), torch.Tensor, self.cast)
        return func(*args, **(kwargs or {}))
