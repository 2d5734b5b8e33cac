"""Importing this makes code that names CUDA use the npu device, as torch_npu's module of this name does."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from .. import npu

_MAKERS = """
    arange as_tensor empty empty_like empty_strided eye full full_like linspace logspace normal ones ones_like rand
    rand_like randint randint_like randn randn_like randperm scalar_tensor sparse_coo_tensor tensor zeros zeros_like
"""
_TENSOR_METHODS = "to new_empty new_full new_ones new_tensor new_zeros"
_CUDA_FUNCTIONS = """
    Event Stream current_device current_stream default_stream device device_count empty_cache get_device_name
    is_available manual_seed manual_seed_all reset_peak_memory_stats set_device stream synchronize
"""


def _on_npu(value: Any) -> Any:
    if isinstance(value, str | torch.device) and str(value).partition(":")[0] == "cuda":
        return "npu"
    return value


def _redirected(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(_on_npu, args), **{name: _on_npu(value) for name, value in kwargs.items()})

    return call


def _to_npu(self: Any, *args: Any, **kwargs: Any) -> Any:
    return self.to("npu")


for _owner, _names in ((torch, _MAKERS), (torch.Tensor, _TENSOR_METHODS), (torch.nn.Module, "to")):
    for _name in _names.split():
        setattr(_owner, _name, _redirected(getattr(_owner, _name)))
for _name in _CUDA_FUNCTIONS.split():
    setattr(torch.cuda, _name, getattr(npu, _name))
torch.Tensor.cuda = torch.nn.Module.cuda = _to_npu
