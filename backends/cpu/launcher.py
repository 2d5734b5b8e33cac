"""The environment in which a Python process has the emulator as its NPU."""

import json
import os
from dataclasses import dataclass
from typing import Any

from ...core.trial import Schedule
from .runtime import BOOT, Runtime
from .socs import Soc

SETUP_VARIABLE = "ASCEND_PRECISION_SETUP"  # read by boot/modules/torch_npu


@dataclass(frozen=True)
class Machine:
    soc: Soc
    seconds: float  # of processor time for one core
    auto_sync: bool | None = None  # None: as each kernel is built


def schedule_options(schedule: Schedule) -> dict[str, int]:
    hold = ("nothing", "site", "pipe", "random").index(schedule.hold)
    switches = {name: getattr(schedule, name) for name in ("reverse_cores", "overtake", "cache", "other_dirt")}
    return {"hold": hold, "hold_key": schedule.key, **switches}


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


def setup_text(runtime: Runtime, machine: Machine, schedule: Schedule, **more: Any) -> str:
    options = machine.soc.engine_options | {
        "auto_sync": -1 if machine.auto_sync is None else machine.auto_sync,
        "core_milliseconds": int(1000 * machine.seconds),
        "threads": len(os.sched_getaffinity(0)),
    }
    return json.dumps(
        {
            "engine": str(runtime.engine.result()),
            "host_runtime": str(runtime.host_runtime.result()),
            "device": str(runtime.device.result()),
            "soc": machine.soc.name,
            "options": options | schedule_options(schedule),
            **more,
        }
    )
