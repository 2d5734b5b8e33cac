"""The environment in which a Python process has the emulator as its NPU."""

import json
import os
from typing import Any

from ...core.trial import Schedule
from .runtime import BOOT, Runtime
from .socs import Soc

SETUP_VARIABLE = "ASCEND_PRECISION_SETUP"  # read by boot/modules/torch_npu


def schedule_options(schedule: Schedule) -> dict[str, int]:
    hold = ("nothing", "site", "pipe", "random").index(schedule.hold)
    return {"hold": hold, "hold_key": schedule.key, "reverse_cores": schedule.reverse_cores}


def environment(*python_path: str) -> dict[str, str]:
    """Our torch_npu comes first on the path, and torch must not load the real one as a plug-in."""
    inherited = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([*python_path, *inherited]),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
    }


def worker_environment() -> dict[str, str]:
    return environment(str(BOOT / "modules"))


def command_environment(setup: str, *python_path: str) -> dict[str, str]:
    return environment(str(BOOT), str(BOOT / "modules"), *python_path) | {SETUP_VARIABLE: setup}


def setup_text(
    runtime: Runtime, soc: Soc, schedule: Schedule, options: dict[str, int] | None = None, **more: Any
) -> str:
    libraries = {"engine": str(runtime.engine.result()), "device": str(runtime.device.result())}
    return json.dumps(
        {
            **libraries,
            "soc": soc.name,
            "options": soc.engine_options | schedule_options(schedule) | (options or {}),
            **more,
        }
    )
