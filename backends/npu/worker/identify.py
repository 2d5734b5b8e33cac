"""The job that asks torch_npu about the device."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

from ...runner.jobs import Job


def run(job: Job, send: Callable[[object], None]) -> None:
    try:
        version = str(importlib.import_module("torch_npu").__version__)
    except Exception as error:
        return send(f"torch_npu cannot be imported ({error}). Install it, and source CANN's set_env.sh.")
    npu: Any = torch.npu  # type: ignore[attr-defined]
    if not npu.is_available():
        return send("torch_npu sees no device. Check --device, and the driver with `npu-smi info`.")
    # Older releases do not give the number of cores.
    cores = getattr(npu.get_device_properties(0), "vector_core_num", 0)
    send(({"name": str(npu.get_device_name(0)), "torch_npu": version}, cores))
