"""The environment in which a Python process has the emulator as its NPU."""

import json
import os
from typing import Any

from ...core.chips import Machine
from ...core.trial import Conditions, Schedule
from ..runner.jobs import SETUP_VARIABLE
from ..runner.worker_process import environment
from .boot import BOOT
from .runtime import Runtime

# These are in the order of the enums Hold and KeepFloat32 in emulator/engine/options.h.
_HOLDS = ("nothing", "site", "pipe", "random")
_KEEP_NOTHING, _KEEP_EVERYTHING, _KEEP_ALL_BUT_SITE = range(3)
_AUTO_SYNC_AS_BUILT = -1


def schedule_options(schedule: Schedule) -> dict[str, int]:
    """Returns the engine's options for a schedule."""
    return {
        "hold": _HOLDS.index(schedule.hold),
        "hold_key": schedule.key,
        "reverse_cores": schedule.reverse_cores,
        "overtake": schedule.overtake,
        "cache": schedule.cache,
        "other_poison": schedule.other_poison,
        "other_quotient": schedule.other_quotient,
        "exact_sums": schedule.exact_sums,
    }


def float32_options(conditions: Conditions) -> dict[str, int]:
    """Returns the engine's options that say which half-precision results are kept in float32."""
    if not conditions.keep_float32:
        return {"keep_float32": _KEEP_NOTHING, "narrow_site_key": 0}
    if conditions.narrow_site is None:
        return {"keep_float32": _KEEP_EVERYTHING, "narrow_site_key": 0}
    return {"keep_float32": _KEEP_ALL_BUT_SITE, "narrow_site_key": conditions.narrow_site}


def command_environment(setup: str, *python_path: str) -> dict[str, str]:
    """Returns the environment of a user's command, whose Python attaches the emulator as it imports torch."""
    return environment(str(BOOT), str(BOOT / "modules"), *python_path) | {SETUP_VARIABLE: setup}


def setup_text(runtime: Runtime, machine: Machine, schedule: Schedule, **more: Any) -> str:
    """Returns the JSON that tells the stand-in for torch_npu which libraries to load and which chip to be."""
    chip = machine.chip
    options = {
        "vector_cores": chip.vector_cores,
        "cube_cores": chip.cube_cores,
        "ub_bytes": chip.ub_bytes,
        "auto_sync": _AUTO_SYNC_AS_BUILT if machine.auto_sync is None else machine.auto_sync,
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
