"""How much memory a worker may use, and how to tell that it has run out."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...core.messages import Message, say

SHARES_VARIABLE = "ASCEND_PRECISION_SHARES"  # how many commands of one batch run on this machine at once

_USABLE_PART = 0.75  # the rest is left to the command, the compilers and the system
# No card has more, so such a request is the host code's mistake on any machine.
_LARGEST_CARD = 128 << 30
_DEVICE_REQUEST = re.compile(r"the emulated NPU is out of memory \((\d+) bytes requested\)")
_HOST_SHORTAGES = ("DefaultCPUAllocator: can't allocate memory", "std::bad_alloc")


def group_limits(memberships: Path, mount: Path) -> Iterator[int]:
    """Yields the memory limits of the process's control groups and their parents.

    A container sees all of its machine's memory, and only these say how much of it may be used.
    """
    if not memberships.exists():
        return
    for line in memberships.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2 of control groups
            file_name = "memory.max"
        elif "memory" in controllers.split(","):
            file_name = "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                yield int((mount / controllers / folder / file_name).read_text())


def _shares() -> int:
    return int(os.environ.get(SHARES_VARIABLE, "1"))


@functools.cache  # asked at every call of an operator
def usable_memory() -> int:
    """Returns the bytes that one job may use."""
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    allowed = min([present, *group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])
    return int(allowed * _USABLE_PART) // _shares()


def is_shortage(error: BaseException | None) -> bool:
    """Tells whether this machine lacked the memory, which says nothing about the operator."""
    if isinstance(error, MemoryError):
        return True
    if not isinstance(error, RuntimeError):
        return False
    if request := _DEVICE_REQUEST.search(str(error)):
        return int(request[1]) <= _LARGEST_CARD
    return any(words in str(error) for words in _HOST_SHORTAGES)


def shortage_remedy() -> Message:
    """Says how much memory there is, and how to get by with it."""
    gigabytes = usable_memory() / 2**30
    if _shares() > 1:
        return say("{gigabytes:.1f} GB are to be had. Use smaller inputs, or fewer --jobs", gigabytes=gigabytes)
    return say("{gigabytes:.1f} GB are to be had. Use smaller inputs", gigabytes=gigabytes)
