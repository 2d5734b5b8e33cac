"""The environment in which a Python process has the emulator as its NPU."""

import json
import os
from dataclasses import asdict
from typing import Any, get_args

from ...core.chips import Machine
from ...core.trial import Conditions, Schedule, Summation, ThreadOrder, TilerChoice
from ..runner.jobs import LAUNCH_LIMIT_FACTOR, SETUP_VARIABLE
from ..runner.worker_process import environment
from .boot import BOOT
from .runtime import Runtime

# These are in the order of the enums Hold and KeepFloat32 in emulator/engine/options.h.
_HOLDS = ("nothing", "site", "pipe", "random", "stores")
_KEEP_NOTHING, _KEEP_EVERYTHING, _KEEP_ALL_BUT_SITE = range(3)
_AUTO_SYNC_AS_BUILT = -1
_CACHE_OFF, _CACHE_ON, _CACHE_WHERE_SHARED = range(3)
# How long a launch may take, in limits of one core. A glimpse is short, as it may use gigabytes a second.
_LAUNCH_LIMITS = {"whole": LAUNCH_LIMIT_FACTOR, "start": 1, "a-core": 1, "glimpse": 0.05}


def schedule_options(schedule: Schedule) -> dict[str, int]:
    """Returns the engine's options for a schedule."""
    return {
        "hold": _HOLDS.index(schedule.hold),
        "hold_key": schedule.key,
        "reverse_cores": schedule.reverse_cores,
        "overtake": schedule.overtake,
        "stall": schedule.stall,
        "thread_order": get_args(ThreadOrder).index(schedule.threads),
        "cache": _cache_option(schedule),
        "other_poison": schedule.other_poison,
        "other_quotient": schedule.other_quotient,
        "exact_sums": schedule.exact_sums,
    }


def _cache_option(schedule: Schedule) -> int:
    """An aimed schedule has the cache because a line is shared. A random one leaves the engine to find that out."""
    if not schedule.cache:
        return _CACHE_OFF
    return _CACHE_WHERE_SHARED if schedule.hold == "random" else _CACHE_ON


def time_options(conditions: Conditions, seconds: float) -> dict[str, int]:
    """Returns the engine's limits of time, where the user gives a core this many seconds."""
    core_seconds = conditions.seconds or seconds
    factor = _LAUNCH_LIMITS[conditions.extent]
    return {
        "core_milliseconds": int(1000 * core_seconds),
        "launch_milliseconds": int(1000 * core_seconds * factor),
        "ends_a_core": conditions.extent == "a-core",
        "lazy_memory": conditions.extent == "glimpse",
        "presumes_hang": conditions.seconds is not None or conditions.choice != 0,
    }


def float32_options(conditions: Conditions) -> dict[str, int]:
    """Returns the engine's options that say which half-precision results are kept in float32."""
    if not conditions.keep_float32:
        return {"keep_float32": _KEEP_NOTHING, "narrow_site_key": 0}
    if conditions.narrow_site is None:
        return {"keep_float32": _KEEP_EVERYTHING, "narrow_site_key": 0}
    return {"keep_float32": _KEEP_ALL_BUT_SITE, "narrow_site_key": conditions.narrow_site}


def cube_options(conditions: Conditions) -> dict[str, int]:
    """Returns the engine's options for what is open about the Cube."""
    return {
        "summation": get_args(Summation).index(conditions.summation),
        "tiling": get_args(TilerChoice).index(conditions.tiling),
    }


def command_environment(setup: str, *python_path: str) -> dict[str, str]:
    """Returns the environment of a user's command, whose Python attaches the emulator as it imports torch."""
    return environment(str(BOOT), str(BOOT / "modules"), *python_path) | {SETUP_VARIABLE: setup}


def setup_text(runtime: Runtime, machine: Machine, schedule: Schedule, **more: Any) -> str:
    """Returns the JSON that tells the stand-in for torch_npu which libraries to load and which chip to be."""
    chip = machine.chip
    options = {
        "vector_cores": chip.vector_cores,
        "cube_cores": chip.cube_cores,
        "npu_arch": chip.architecture.number,
        "ub_bytes": chip.ub_bytes,
        "usable_ub_bytes": chip.architecture.usable_ub_bytes,
        **asdict(chip.architecture.cube_memories),
        "auto_sync": _AUTO_SYNC_AS_BUILT if machine.auto_sync is None else machine.auto_sync,
        "threads": len(os.sched_getaffinity(0)),
    }
    return json.dumps(
        {
            "engine": str(runtime.engine.result()),
            "host_runtime": str(runtime.host_runtime.result()),
            "device": str(runtime.device.result()),
            "soc": machine.chip.name,
            "options": options | schedule_options(schedule) | time_options(Conditions(), machine.seconds),
            **more,
        }
    )
