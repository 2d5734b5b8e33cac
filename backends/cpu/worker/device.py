"""The emulator as a job in the worker sees it."""

import importlib
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....core.trace import Launch
from ....core.trial import Conditions, Schedule
from ...runner.jobs import Job, JobContext
from ...worker.cases.calls import SavedCall
from ...worker.cases.saved_case import load_reference
from ...worker.device import Device
from ..launcher import schedule_options
from ..reports import Symbolizer, read_launch
from .explore import explore
from .follow import follow
from .programs import Program


class CpuDevice(Device):
    is_traced = True
    timer = signal.ITIMER_PROF
    explore = explore  # type: ignore[assignment]
    follow = follow  # type: ignore[assignment]

    def __init__(self, context: JobContext, libraries: Sequence[Path]) -> None:
        self.emulator = importlib.import_module("torch_npu").emulator
        self.emulator.replaced += context.replaced_libraries
        self.emulator.load([str(library) for library in libraries])
        if context.is_program:
            Program(self.emulator.engine, libraries)
        registered: Any = importlib.import_module("torch_npu._registered")
        self.remarks = registered.remarks
        if context.reference:
            registered.output_models = lambda *arguments: load_reference(context.reference or "")(*arguments)
        self.seconds = context.seconds
        self._allocation_limit = 0
        self._symbolizer = Symbolizer(libraries[0], context.source_files)
        self.configure(Conditions())

    @classmethod
    def for_job(cls, job: Job) -> "CpuDevice":
        return cls(job.context, job.libraries)

    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None:
        if allocation_limit is not None:
            self._allocation_limit = allocation_limit
        soc = self.emulator.setup["options"]
        self.emulator.configure(
            schedule_options(conditions.schedule or Schedule())
            | {
                "vector_cores": conditions.cores or soc["vector_cores"],
                "cube_cores": conditions.cores or soc["cube_cores"],
                "forced_blocks": conditions.forced_blocks or 0,
                "widen": 0 if not conditions.keep_float32 else 1 if conditions.narrow_site is None else 2,
                "widen_key": conditions.narrow_site or 0,
                "disturbed_key": conditions.perturbed or 0,
                "choice": conditions.choice,
                "core_milliseconds": int(1000 * (conditions.seconds or self.seconds)),
                "allocation_limit": self._allocation_limit,
                "trace": trace,
                "echo": False,
                "raise_faults": False,
            }
        )

    def prepare(self, call: SavedCall) -> None:
        """What was queued before the call is not saved with it, so a race with that could not be replayed."""
        self.emulator.drain_task_queue()

    def symbolize(self, launches: list[Launch]) -> None:
        self._symbolizer.symbolize(launches)

    def take_launches(self) -> list[Launch]:
        return [read_launch(report) for report in self.emulator.take_reports()]
