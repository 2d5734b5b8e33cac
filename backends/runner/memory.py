"""How much memory a worker may use, and how to tell that it has run out."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

SHARES_VARIABLE = "ASCEND_PRECISION_SHARES"  # how many commands of one batch run on this machine at once

# No card has more, so such a request is the host code's mistake on any machine.
_LARGEST_CARD = 128 << 30
_DEVICE_REQUEST = re.compile(r"the emulated NPU is out of memory \((\d+) bytes requested\)")
_HOST_SHORTAGES = ("DefaultCPUAllocator: can't allocate memory", "std::bad_alloc")


def group_limits(memberships: Path, mount: Path) -> Iterator[int]:
    """Those of the process's control groups and their parents. A container sees all of its machine's memory."""
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                yield int((mount / controllers / folder / name).read_text())


def _shares() -> int:
    return int(os.environ.get(SHARES_VARIABLE, "1"))


@functools.cache  # asked at every call of an operator
def usable_memory() -> int:
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    allowed = min([present, *group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])
    return allowed * 3 // 4 // _shares()


def is_shortage(error: BaseException | None) -> bool:
    """Whether this machine lacked the memory, which says nothing about the operator."""
    if isinstance(error, MemoryError):
        return True
    if not isinstance(error, RuntimeError):
        return False
    if request := _DEVICE_REQUEST.search(str(error)):
        return int(request[1]) <= _LARGEST_CARD
    return any(words in str(error) for words in _HOST_SHORTAGES)


def shortage_remedy() -> str:
    is_shared = _shares() > 1
    return f"{usable_memory() / 2**30:.1f} GB are to be had. Use smaller inputs" + ", or fewer --jobs" * is_shared
