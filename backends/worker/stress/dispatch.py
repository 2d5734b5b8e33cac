"""What PyTorch's dispatcher says about a call: which of its operations a device lacks, and its type under autocast."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..cases.tensors import leaves

# An operation with a kernel under one of these keys is made of other operations, on any device.
_COMPOSITES = ("CompositeExplicitAutograd", "CompositeImplicitAutograd")
_LONGEST_WARNING = 200  # characters that a report quotes
# torch has no public way to ask these, and its stubs lack some of them.
_dispatcher: Any = torch._C


class _OperationLog(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.seen: list[Any] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen.append(func)
        return func(*args, **(kwargs or {}))


def left_to_cpu(call: Callable[[], Any], device_type: str) -> str | None:
    """Makes the call. Returns the first operation that was left to the CPU, or torch_npu's warning of one."""
    log = _OperationLog()
    with warnings.catch_warnings(record=True) as caught, log:
        warnings.simplefilter("always")
        call()
    for operation in log.seen:
        # With no kernel for the device, it can only have gone to the fallback.
        if not operation.is_view and not _has_kernel(operation, device_type):
            return operation.name()
    for warning in caught:
        text = " ".join(str(warning.message).split())
        if "fall back" in text.lower() and "CPU" in text:
            return text[:_LONGEST_WARNING]
    return None


def _has_kernel(operation: Any, device_type: str) -> bool:
    has_kernel_for = _dispatcher._dispatch_has_kernel_for_dispatch_key
    key = _dispatcher._dispatch_key_for_device(device_type)
    # A structured operation does its work in the overload with `out`, so any overload counts.
    packet = operation.overloadpacket
    for overload in packet.overloads():
        name = getattr(packet, overload).name()
        if _dispatcher._dispatch_has_kernel(name) and has_kernel_for(name, key):
            return True
    return any(has_kernel_for(operation.name(), composite) for composite in _COMPOSITES)


def types_under_cuda_autocast(
    function: Callable[..., Any], tensors: Sequence[torch.Tensor]
) -> list[torch.dtype] | None:
    """Returns the types of a call's results under CUDA's autocast, or None if they cannot be learnt.

    Backends copy CUDA's lists of operations, which differ from the CPU's. Fake tensors need no GPU.
    """
    from torch._subclasses.fake_tensor import FakeTensorMode  # slow to import

    was_on = torch.is_autocast_enabled("cuda")
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        stack.callback(torch.set_autocast_enabled, "cuda", was_on)
        stack.enter_context(FakeTensorMode())
        fakes = [torch.empty(tensor.shape, dtype=tensor.dtype, device="cuda") for tensor in tensors]
        torch.set_autocast_enabled("cuda", True)
        return [result.dtype for result in leaves(function(*fakes))]
    return None
