"""`torch.npu`: one card, whose work is done by the time a call returns."""

import contextlib
import functools
import sys
import time
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from ._emulator import emulator
from ._graphs import NPUGraph as NPUGraph
from ._graphs import graph as graph

_CARD_BYTES = 64 << 30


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
        name=get_device_name(),
        cube_core_num=options["cube_cores"],
        vector_core_num=options["vector_cores"],
        multi_processor_count=options["vector_cores"],
        total_memory=_CARD_BYTES,
    )


def mem_get_info(device: Any = None) -> tuple[int, int]:
    return _CARD_BYTES, _CARD_BYTES


def get_soc_version() -> int:
    """Returns torch_npu's number for the first model of the chip's series."""
    return 250 if "910_93" in get_device_name() else 220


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


def _nothing(*args: Any, **kwargs: Any) -> None:
    """Stands in for calls that steer real hardware or its queues."""


def _no_context(*args: Any, **kwargs: Any) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def _no_bytes(device: Any = None) -> int:
    """Stands in for the statistics of a caching allocator, which this device does not have."""
    return 0


def _false() -> bool:
    return False


memory_allocated = max_memory_allocated = memory_reserved = max_memory_reserved = _no_bytes
reset_peak_memory_stats = reset_max_memory_allocated = _lazy_init = _nothing
_is_in_bad_fork = is_current_stream_capturing = _false
initial_seed, seed, seed_all = torch.initial_seed, torch.seed, torch.seed
default_generators = (torch.default_generator,)
conv, matmul = SimpleNamespace(allow_hf32=False), SimpleNamespace(allow_hf32=False)
is_initialized = is_bf16_supported = is_available
manual_seed_all = manual_seed
init = set_device = set_stream = empty_cache = set_compile_mode = set_option = _nothing
device = stream = _no_context
config = SimpleNamespace(allow_internal_format=False)


amp = sys.modules["torch.npu.amp"] = sys.modules[f"{__name__}.amp"] = ModuleType("torch.npu.amp")
vars(amp).update(
    autocast=functools.partial(torch.autocast, "npu"),
    custom_fwd=functools.partial(torch.amp.custom_fwd, device_type="npu"),
    custom_bwd=functools.partial(torch.amp.custom_bwd, device_type="npu"),
    GradScaler=functools.partial(torch.amp.GradScaler, "npu"),
)


class Stream:
    __init__ = __exit__ = wait_stream = wait_event = _nothing
    device = property(lambda self: torch.device("npu", 0))

    def __enter__(self) -> "Stream":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream)

    def __hash__(self) -> int:
        return 0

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
