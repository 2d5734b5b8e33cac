"""Stands in for torch_npu: importing it gives torch an `npu` device that is the CPU emulator.

This folder goes first on the path of the worker and of `run`, and nowhere else. It imports nothing
from ascend_precision, because the command under `run` may not have that package.
"""

import torch
from torch.utils import backend_registration

from . import npu
from ._emulator import emulator

__version__ = torch.__version__.split("+")[0] + "+emulator"

backend_registration.rename_privateuse1_backend("npu")
torch._register_device_module("npu", npu)
backend_registration.generate_methods_for_privateuse1_backend()
emulator.attach()


def __getattr__(name: str) -> object:
    raise AttributeError(f"not built for the emulator: torch_npu.{name}")
