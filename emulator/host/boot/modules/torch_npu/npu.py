"""`torch.npu`: one card, whose work is done by the time a call returns."""

import contextlib
import time
from types import SimpleNamespace
from typing import Any

import torch

from ._emulator import emulator


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def get_device_name(device: Any = None) -> str:
    return emulator.setup["soc"]


def get_device_properties(device: Any = None) -> SimpleNamespace:
    options = emulator.setup["options"]
    return SimpleNamespace(
        name=get_device_name(), cube_core_num=options["cube_cores"], vector_core_num=options["vector_cores"]
    )


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def manual_seed(seed: int) -> None:
    """Seeds the CPU's generator, from which random tensors on the device are drawn."""
    torch.default_generator.manual_seed(seed)


def get_rng_state(device: Any = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(state: torch.Tensor, device: Any = None) -> None:
    torch.set_rng_state(state)


def synchronize(device: Any = None) -> None:
    emulator.drain_task_queue()


def _is_in_bad_fork() -> bool:
    return False


def _nothing(*args: Any, **kwargs: Any) -> None:
    """Stands in for calls that steer real hardware or its queues."""


def _no_context(*args: Any, **kwargs: Any) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


is_initialized = is_bf16_supported = is_available
manual_seed_all = manual_seed
init = set_device = set_stream = empty_cache = set_compile_mode = set_option = _nothing
device = stream = _no_context
config = SimpleNamespace(allow_internal_format=False)


class Stream:
    __init__ = wait_stream = wait_event = _nothing

    @property
    def npu_stream(self) -> int:
        """The raw handle, which is given out only once the task queue is empty."""
        emulator.drain_task_queue()
        return 0

    def synchronize(self) -> None:
        emulator.drain_task_queue()

    def query(self) -> bool:
        return True

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record()
        return event


def current_stream(device: Any = None) -> Stream:
    return Stream()


default_stream = current_stream


class Event:
    __init__ = wait = _nothing
    _at = 0.0

    def synchronize(self) -> None:
        emulator.drain_task_queue()

    def record(self, stream: Any = None) -> None:
        self._at = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "Event") -> float:
        return (end._at - self._at) * 1000


def __getattr__(name: str) -> object:
    raise AttributeError(f"not built for the emulator: torch.npu.{name}")
