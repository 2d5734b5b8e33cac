"""What PyTorch itself says about a call: which of its operations a device lacks, and its type under autocast."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..cases.tensors import leaves

_COMPOSITES = ("CompositeExplicitAutograd", "CompositeImplicitAutograd")
_has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key


class _Operations(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.seen: list[Any] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen.append(func)
        return func(*args, **(kwargs or {}))


def left_to_cpu(call: Callable[[], Any], device_type: str) -> str | None:
    """An operation with no kernel for the device can only have gone to its fallback. torch_npu also warns of it."""
    with warnings.catch_warnings(record=True) as said, _Operations() as operations:
        warnings.simplefilter("always")
        call()
    key = torch._C._dispatch_key_for_device(device_type)
    for operation in (operation for operation in operations.seen if not operation.is_view):
        # A structured operation does its work in the overload with `out`.
        packet = operation.overloadpacket
        names = [getattr(packet, overload).name() for overload in packet.overloads()]
        known = [name for name in names if torch._C._dispatch_has_kernel(name)]
        if not any(_has_kernel(name, key) for name in known) and not any(
            _has_kernel(operation.name(), k) for k in _COMPOSITES
        ):
            return operation.name()
    texts = (" ".join(str(warning.message).split()) for warning in said)
    return next((text[:200] for text in texts if "fall back" in text.lower() and "CPU" in text), None)


def types_under_cuda_autocast(
    function: Callable[..., Any], tensors: Sequence[torch.Tensor]
) -> list[torch.dtype] | None:
    """Backends copy CUDA's lists, which differ from the CPU's. Fake tensors need no GPU."""
    from torch._subclasses import FakeTensorMode  # slow to import

    was_on = torch.is_autocast_enabled("cuda")
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        stack.callback(torch.set_autocast_enabled, "cuda", was_on)
        stack.enter_context(FakeTensorMode())
        fakes = [torch.empty(tensor.shape, dtype=tensor.dtype, device="cuda") for tensor in tensors]
        torch.set_autocast_enabled("cuda", True)
        return [result.dtype for result in leaves(function(*fakes))]
    return None
