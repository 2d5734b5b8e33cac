"""The emulator as a job in the worker sees it."""

import importlib
import math
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.derivation import Derivation
from ....core.inspection import Inspect, Inspection
from ....core.lineage import Lineage
from ....core.messages import Message, say
from ....core.operator import SCENE
from ....core.trace import Launch
from ....core.trial import Conditions, Derive, SceneFacts, Schedule
from ...runner.jobs import Job, JobContext
from ...worker.cases.calls import SavedCall
from ...worker.cases.saved_case import SavedCase, load_reference
from ...worker.device import Device, Exploration
from ..launcher import cube_options, float32_options, schedule_options, time_options
from ..reports import Symbolizer, read_launch
from .derivation.derive import derive
from .explore import explore
from .follow import follow
from .inspection import inspect
from .programs import StandaloneProgram
from .scenes.call import Orchestration
from .scenes.cases import SceneCases


class CpuDevice(Device):
    """The engine in this process, with one build of the operator loaded."""

    is_traced = True
    timer = signal.ITIMER_PROF

    def __init__(self, context: JobContext, libraries: Sequence[Path], ticket: str = "") -> None:
        self.emulator = importlib.import_module("torch_npu").emulator
        self.emulator.replaced += context.replaced_libraries
        first_example = len(libraries) - context.example_count
        self.emulator.load([str(library) for library in libraries[:first_example]], ticket)
        if SCENE in context.torch_names:
            self._orchestration = Orchestration(libraries[-1])
        elif context.is_program or context.example_count:
            StandaloneProgram.current = StandaloneProgram(self.emulator, libraries[first_example:] or libraries)
        self._remarks: list[Message] = []
        self.remarks = self._remarks
        registered: Any = importlib.import_module("torch_npu._registered")
        registered.on_other_shape = self._remark_on_shape
        if reference := context.reference:
            registered.output_models = lambda *arguments: load_reference(reference)(*arguments)
        self.seconds = context.seconds
        self._has_groups = context.may_use_cube_cores
        self._allocation_limit = 0
        self._symbolizer = Symbolizer(context.source_files)
        self.configure(Conditions())

    @classmethod
    def for_job(cls, job: Job) -> "CpuDevice":
        SceneCases.wanted = job.context.selection.pattern
        SceneCases.changes = dict(job.run.parameters if job.run else ())
        return cls(job.context, job.libraries, job.ticket)

    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None:
        if allocation_limit is not None:
            self._allocation_limit = allocation_limit
        chip = self.emulator.setup["options"]
        vector_cores, cube_cores = conditions.cores or chip["vector_cores"], conditions.cores or chip["cube_cores"]
        if self._has_groups and conditions.cores:
            lanes = chip["vector_cores"] // chip["cube_cores"]
            cube_cores = math.ceil(conditions.cores / lanes)
            vector_cores = cube_cores * lanes
        self.emulator.configure(
            schedule_options(conditions.schedule or Schedule())
            | float32_options(conditions)
            | cube_options(conditions)
            | time_options(conditions, self.seconds)
            | {
                "vector_cores": vector_cores,
                "cube_cores": cube_cores,
                "forced_blocks": conditions.forced_blocks or 0,
                "perturbed_key": conditions.perturbed or 0,
                "timeline_block": -1 if conditions.timeline_block is None else conditions.timeline_block,
                "choice": conditions.choice,
                "allocation_limit": self._allocation_limit,
                "trace": trace,
                "echo": False,
                "raise_faults": False,
            }
        )

    def prepare(self, call: SavedCall) -> None:
        """Empties the task queue. What was queued is not saved with the call, so a race with it would not replay."""
        self.emulator.drain_task_queue()

    def symbolize(self, launches: list[Launch]) -> None:
        self._symbolizer.symbolize(launches)

    def take_launches(self) -> list[Launch]:
        return [read_launch(report) for report in self.emulator.take_reports()]

    def take_vendor_operators(self) -> set[str]:
        return self.emulator.take_vendor_operators()

    def scene_facts(self) -> SceneFacts:
        return SceneCases.facts

    def explore(
        self, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
    ) -> Exploration:
        return explore(self, call, outputs, launches, conditions)

    def follow(
        self,
        call: SavedCall,
        conditions: Conditions,
        launches: list[Launch],
        position: int,
        elements: np.ndarray,
        are_wrong: bool,
    ) -> Lineage | None:
        return follow(
            self, self.emulator, call, conditions, launches, position=position, elements=elements, are_wrong=are_wrong
        )

    def derive(self, case: SavedCase, request: Derive) -> tuple[Derivation | None, list[Launch]]:
        return derive(self, self.emulator, case, request)

    def inspect(self, case: SavedCase, request: Inspect) -> tuple[Inspection | None, list[Launch]]:
        return inspect(self, self.emulator, case, request)

    def _remark_on_shape(self, output: str, inferred: list[int], expected: list[int]) -> None:
        self._remarks.append(
            say(
                "InferShape gives {output} the shape {inferred}, and the reference {expected}. "
                "The reference's was used, as a caller of aclnn would.",
                output=output,
                inferred=inferred,
                expected=expected,
            )
        )
