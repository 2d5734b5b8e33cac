"""Where a Python process finds the stand-in for torch_npu. A command reads this before its other imports."""

from ..runner.worker_process import environment
from .stand_ins import ROOT

# It holds sitecustomize.py, and under `modules` the stand-in for torch_npu.
BOOT = ROOT / "host" / "boot"


def worker_environment() -> dict[str, str]:
    """Returns the environment of a worker, which attaches the emulator when it is told to."""
    return environment(str(BOOT / "modules"))
