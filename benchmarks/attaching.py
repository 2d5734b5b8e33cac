"""Loads one of the operators in workloads/ into this process, on the emulator."""

import importlib
import os
import sys
from pathlib import Path

from ascend_precision.backends.cpu import launcher
from ascend_precision.backends.cpu.boot import BOOT
from ascend_precision.backends.cpu.build.builder import Builder
from ascend_precision.backends.cpu.runtime import Runtime
from ascend_precision.backends.cpu.worker.device import CpuDevice
from ascend_precision.backends.runner.jobs import JobContext
from ascend_precision.core.chips import DEFAULT_CHIP, find_chip
from ascend_precision.core.trial import Schedule
from ascend_precision.projects.discovery import Selection
from ascend_precision.projects.project import Project

WORKLOADS = Path(__file__).with_name("workloads")
_SECONDS = 600


def attach(runtime: Runtime, operator: str, chip: str = DEFAULT_CHIP) -> CpuDevice:
    soc = find_chip(chip)
    project = Project(WORKLOADS, soc.name)
    builder = Builder(runtime, [project.operator(operator)], soc)
    libraries = builder.build(builder.sources)
    os.environ[launcher.SETUP_VARIABLE] = launcher.setup_text(runtime, launcher.Machine(soc, _SECONDS), Schedule())
    sys.path.insert(0, str(BOOT / "modules"))
    importlib.import_module("torch_npu")
    context = JobContext(runtime.scratch, frozenset(), (), (), Selection((), ""), None, _SECONDS, project.root)
    return CpuDevice(context, [libraries.kernels, libraries.host])
