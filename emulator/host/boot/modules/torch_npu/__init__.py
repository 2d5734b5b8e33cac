"""Stands in for torch_npu: importing it gives torch an `npu` device that is the CPU emulator.

This folder goes first on the path of the worker and of `run`, and nowhere else. It imports nothing
from ascend_precision, because the command under `run` may not have that package.
"""

from typing import Any

import torch
from torch.utils import backend_registration

from . import npu
from . import profiler as profiler
from ._emulator import emulator
from ._formats import get_npu_format as get_npu_format
from ._formats import npu_format_cast as npu_format_cast
from ._formats import npu_format_cast_in_place
from ._functions import FUNCTIONS

__version__ = torch.__version__.split("+")[0] + "+emulator"

backend_registration.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
backend_registration.generate_methods_for_privateuse1_backend()
emulator.attach()
# torch.accelerator asks these of a caching allocator. Ours keeps no cache and no statistics, which then read as 0.
for _name in ("isAllocatorInitialized", "resetPeakStats", "resetAccumulatedStats"):
    setattr(torch._C, f"_accelerator_{_name}", lambda *_: False)

npu_format_cast_ = npu_format_cast_in_place


class _AnyGenerator(type(torch.Generator)):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, torch._C.Generator)


class _Generator(torch._C.Generator, metaclass=_AnyGenerator):
    """Random tensors on the device are drawn on the CPU, so the device's generator is one of the CPU's."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator("cpu" if torch.device(device).type == "npu" else device)


torch.Generator = _Generator


def __getattr__(name: str) -> object:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    raise AttributeError(f"not built for the emulator: torch_npu.{name}")
