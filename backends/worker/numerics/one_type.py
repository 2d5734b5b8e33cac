"""Runs torch code with every real tensor in one type, whatever casts it has."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..cases.tensors import map_leaves

_CASTS = ("half", "bfloat16", "float", "double")


class InOneType(TorchFunctionMode):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype
        self.has_casts = False  # so the type of the result is the author's choice, and not PyTorch's

    def cast(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self._dtype) if tensor.is_floating_point() else tensor

    def _named(self, dtype: torch.dtype) -> torch.dtype:
        self.has_casts = True
        return self._dtype if dtype.is_floating_point else dtype

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        if name in _CASTS:
            self.has_casts = True
            return args[0].to(self._dtype)
        if name not in ("__get__", "view"):
            args, kwargs = map_leaves(map_leaves((args, kwargs), torch.dtype, self._named), torch.Tensor, self.cast)
        return func(*args, **(kwargs or {}))
