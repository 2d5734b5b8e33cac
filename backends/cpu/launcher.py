"""The environment in which a Python process has the emulator as its NPU."""

import json
import os
from typing import Any

from ...core.chips import Machine
from ...core.trial import Schedule
from ..runner.client import environment
from ..runner.jobs import SETUP_VARIABLE
from .runtime import BOOT, Runtime


def schedule_options(schedule: Schedule) -> dict[str, int]:
    hold = ("nothing", "site", "pipe", "random").index(schedule.hold)
    switches = {name: getattr(schedule, name) for name in ("reverse_cores", "overtake", "cache", "other_poison")}
    return {"hold": hold, "hold_key": schedule.key, **switches}


def worker_environment() -> dict[str, str]:
    return environment(str(BOOT / "modules"))


def command_environment(setup: str, *python_path: str) -> dict[str, str]:
    return environment(str(BOOT), str(BOOT / "modules"), *python_path) | {SETUP_VARIABLE: setup}


def setup_text(runtime: Runtime, machine: Machine, schedule: Schedule, **more: Any) -> str:
    chip = machine.chip
    options = {
        "vector_cores": chip.vector_cores,
        "cube_cores": chip.cube_cores,
        "ub_bytes": chip.ub_bytes,
        "auto_sync": -1 if machine.auto_sync is None else machine.auto_sync,
        "core_milliseconds": int(1000 * machine.seconds),
        "threads": len(os.sched_getaffinity(0)),
    }
    return json.dumps(
        {
            "engine": str(runtime.engine.result()),
            "host_runtime": str(runtime.host_runtime.result()),
            "device": str(runtime.device.result()),
            "soc": machine.chip.name,
            "options": options | schedule_options(schedule),
            **more,
        }
    )
