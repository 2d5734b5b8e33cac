"""The job that asks torch_npu about the device."""

import importlib
from collections.abc import Callable

from ....core.messages import Message, say
from ...runner.jobs import Job
from ..card import Card


def run(job: Job, send: Callable[[object], None]) -> None:
    """Sends the card, or the reason why none can be used."""
    send(_find_card())


def _find_card() -> Card | Message:
    try:
        version = str(importlib.import_module("torch_npu").__version__)
    except Exception as error:
        return say("torch_npu cannot be imported ({error}). Install it, and source CANN's set_env.sh", error=error)
    npu = importlib.import_module("torch.npu")
    if not npu.is_available():
        return say("torch_npu sees no device. Check --device, and the driver with `npu-smi info`")
    cores = getattr(npu.get_device_properties(0), "vector_core_num", 0)
    return Card(name=str(npu.get_device_name(0)), torch_npu=version, vector_cores=cores)
