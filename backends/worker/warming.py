"""Does once, in the worker, what each of its jobs would otherwise do for itself.

Nothing here computes with torch, whose threads would not survive a fork, or runs any code of the user's.
"""

import contextlib
import ctypes
import importlib

import torch
from _pytest.config import default_plugins

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Each trial makes and frees arrays of the same sizes. Memory that went back to the system would be faulted in again.
_LARGEST_FROM_THE_HEAP = 32 << 20  # the most that glibc takes
_KEPT_WHEN_FREE = 128 << 20


def warm_up(has_device: bool) -> None:
    """Imports pytest's own plug-ins, fills torch's table of names, and has freed memory kept for reuse.

    That table must have the methods that torch_npu adds, so it is left to the jobs if they import that themselves.
    """
    for name in default_plugins:
        importlib.import_module(f"_pytest.{name}")
    importlib.import_module("pdb")  # pytest's plug-in for debugging imports it in every run
    if has_device:
        torch.overrides.resolve_name(torch.add)
    with contextlib.suppress(AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_FROM_THE_HEAP)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_WHEN_FREE)
