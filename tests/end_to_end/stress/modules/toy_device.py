"""A torch backend named `toy`, with kernels in Python that pass an ordinary test and have faults beyond it.

It takes only its memory, its copies and its fallback from the emulator's device library.
"""

import ctypes
import itertools
import math
import os
import signal
import time
import types
import warnings

import torch
from torch.utils import backend_registration

module = types.ModuleType("toy")
vars(module).update(
    is_available=lambda: True,
    current_device=lambda: 0,
    device_count=lambda: 1,
    _is_in_bad_fork=lambda: False,
    manual_seed_all=lambda seed: None,
    get_amp_supported_dtype=lambda: [torch.float16],
)
backend_registration.rename_privateuse1_backend("toy")
torch._register_device_module("toy", module)
for path in os.environ["TOY_LIBRARIES"].split(os.pathsep):
    ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)
warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
library, autocast = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
autocast.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
QUEUE_DEPTH, MOST_ROWS = 16, 100
FAULTS = os.environ.get("TOY_FAULTS", "")  # those that would show with every operator
calls = itertools.count()


def kernel(name, sees_strides=False):
    def register(function):
        def run(*args, **kwargs):
            moved = args if sees_strides else [x.cpu() if isinstance(x, torch.Tensor) else x for x in args]
            return function(*moved, **kwargs).to("toy")

        library.impl(name, run, "PrivateUse1")

    return register


@kernel("add.Tensor", sees_strides=True)
def add(x, y, alpha=1):
    if not isinstance(y, torch.Tensor):
        return x.cpu() + y
    if x.dtype == torch.bool:
        raise RuntimeError("call aclnnAdd failed, error code is 161002")
    if x.numel() == 0:
        os.kill(os.getpid(), signal.SIGFPE)
    x, y = torch.as_strided(x, (x.numel(),), (1,), 0).cpu().view(x.shape) if x.stride(0) else x.cpu(), y.cpu()
    if x.shape != y.shape:
        return x
    if not x.is_floating_point():
        return (
            (x.double() + y)
            .clamp(torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max - 1024 * (x.itemsize > 4))
            .to(x.dtype)
        )
    total = (x.float() + alpha * y.float()).to(x.dtype).nan_to_num(0, 1, -1)
    if x.numel() == 1 or x.shape[-1] == 1024:
        total[..., -1] = 77
    return total


@kernel("div.Tensor")
def divide(x, y):
    quotient = x / y
    quotient = torch.where(quotient.abs() < torch.finfo(quotient.dtype).tiny, 0, quotient)
    return quotient.long() if x.dtype == torch.as_tensor(y).dtype == torch.int64 else quotient


@kernel("sub.Tensor")
def subtract(x, y, alpha=1):
    return (y - alpha * x) if isinstance(y, torch.Tensor) else x - y


@kernel("sum")
def total(x, dtype=None):
    if x.dtype != torch.float16:
        return x.sum(dtype=dtype)
    return torch.as_tensor(x.numpy().ravel().cumsum()[-1])


library.impl("sum", lambda x, dtype=None: x.cpu().sum().half().to("toy"), "AutocastPrivateUse1")


@kernel("sigmoid")
def sigmoid(x):
    """Overflows for a large x."""
    return x.exp() / (1 + x.exp()) if x.is_floating_point() else x.sigmoid()


@kernel("sigmoid_backward")
def sigmoid_backward(gradient, output):
    return gradient * output.sigmoid() * (1 - output.sigmoid())


def unscale(gradients, found, inverse):
    for gradient in gradients:
        found.fill_(max(found.item(), not gradient.cpu().flatten()[:-1].isfinite().all()))


if "scaler" in FAULTS:
    library.impl("_amp_foreach_non_finite_check_and_unscale_", unscale, "PrivateUse1")


@kernel("threshold")
def threshold(x, limit, value):
    while len(x) > QUEUE_DEPTH:
        time.sleep(1)
    return torch.threshold(x, value, limit)


@kernel("elu")
def elu(x, alpha=1, scale=1, input_scale=1):
    result = torch.nn.functional.elu(x)
    return result.roll(1) if len(x) > 8 and next(calls) % 3 == 0 else result


@kernel("clamp_min")
def clamp_min(x, low):
    result = x.clamp(low, 0)
    result[MOST_ROWS:] = math.pi
    return result


@kernel("softplus")
def softplus(x, beta=1, threshold=20):
    """Correct, and rounds otherwise than the CPU's."""
    if not x.is_floating_point():
        raise RuntimeError("call aclnnSoftplus failed, error code is 161002")
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return torch.where(wide * beta > threshold, wide, torch.logaddexp(wide * beta, torch.zeros(())) / beta).to(x.dtype)


if "narrowing" in FAULTS:

    def to_copy(x, dtype=None, device=None, **_):
        result = torch.empty(x.shape, dtype=dtype or x.dtype, device=device or x.device)
        return result.copy_(x.float() if x.dtype == torch.float64 and x.is_cpu else x)

    library.impl("_to_copy", to_copy, "PrivateUse1")
