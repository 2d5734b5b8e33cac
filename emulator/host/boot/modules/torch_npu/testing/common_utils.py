"""The makers of random inputs, and the choice of a device, that tests take from torch_npu."""

import functools
import os
import unittest
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .. import npu, npu_format_cast

_NO_FORMAT = -1
_REAL_TYPES = {torch.float16: np.float16, torch.float32: np.float32}


def get_npu_device() -> str:
    return f"npu:{os.environ.get('SET_NPU_DEVICE', 0)}"


set_npu_device = get_npu_device


def _on_both(values: np.ndarray, npu_format: int, device: Any) -> tuple[torch.Tensor, torch.Tensor]:
    on_cpu = torch.from_numpy(values)
    on_device = on_cpu.to(device or get_npu_device())
    return on_cpu, on_device if npu_format == _NO_FORMAT else npu_format_cast(on_device, npu_format)


def create_common_tensor(
    item: Sequence[Any], minValue: float, maxValue: float, device: Any = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """Gives uniform values on the CPU and on the device. `item` holds a numpy type, a format and a shape."""
    dtype, npu_format, shape = item[:3]
    return _on_both(np.random.uniform(minValue, maxValue, shape).astype(dtype), npu_format, device)


def create_dtype_tensor(
    shape: Sequence[int],
    dtype: torch.dtype,
    npu_format: int = _NO_FORMAT,
    min_value: int = -5,
    max_value: int = 5,
    no_zero: bool = False,
    device: Any = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """As in torch_npu, any type but bool, float16 and float32 gives int32."""
    if dtype in _REAL_TYPES:
        values = np.random.uniform(min_value, max_value, shape).astype(_REAL_TYPES[dtype])
    elif dtype == torch.bool:
        values = np.random.randint(2, size=shape).astype(bool)
    else:
        values = np.random.randint(min_value, max_value + 1, shape).astype(np.int32)
    if no_zero:
        values[values == 0] = 1
    return _on_both(values, npu_format if dtype in _REAL_TYPES else _NO_FORMAT, device)


class SupportedDevices:
    """Skips a test unless the chip is of one of these series, such as Ascend910B or Ascend910_93."""

    def __init__(self, supported_devices: Sequence[str]) -> None:
        self._series = supported_devices

    def __call__(self, test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            series = "Ascend910_93" if "910_93" in npu.get_device_name() else "Ascend910B"
            if series not in self._series:
                raise unittest.SkipTest(f"it is for {self._series}, and the chip is an {series} (see --soc)")
            return test(*args, **kwargs)

        return guarded
