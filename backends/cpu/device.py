"""The emulator as a job in the worker sees it."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from ...core.tolerance import Tolerance
from ...core.trace import Hazard, Launch
from ...core.trial import Conditions, Schedule
from ..worker.calls import SavedCall, as_array
from ..worker.jobs import Context
from .launcher import schedule_options
from .reports import Symbolizer, read_launch

_PIPES = {"V": 1, "MTE2": 2, "MTE3": 3}
_MOST_SITES = 12
# Atomic additions round differently in another order of cores.
_REORDERED_SUMS = Tolerance(rtol=1e-2, atol=1e-2)


class Device:
    def __init__(self, context: Context, libraries: Sequence[Path]) -> None:
        self._emulator = importlib.import_module("torch_npu").emulator
        self._emulator.replaced += context.replaced_libraries
        self._emulator.load([str(library) for library in libraries])
        self._seconds = context.seconds
        self._allocation_limit = 0
        self.symbolize = Symbolizer(libraries[0], context.source_files).symbolize
        self.configure(Conditions())

    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None:
        if allocation_limit is not None:
            self._allocation_limit = allocation_limit
        soc = self._emulator.setup["options"]
        self._emulator.configure(
            schedule_options(conditions.schedule or Schedule())
            | {
                "vector_cores": conditions.cores or soc["vector_cores"],
                "cube_cores": conditions.cores or soc["cube_cores"],
                "forced_blocks": conditions.forced_blocks or 0,
                "widen": 0 if not conditions.widen else 1 if conditions.narrow_site is None else 2,
                "widen_key": conditions.narrow_site or 0,
                "choice": conditions.choice,
                "core_milliseconds": int(1000 * (conditions.seconds or self._seconds)),
                "allocation_limit": self._allocation_limit,
                "trace": trace,
                "echo": False,
                "raise_faults": False,
            }
        )

    def take_launches(self) -> list[Launch]:
        return [read_launch(report) for report in self._emulator.take_reports()]

    def explore(
        self, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
    ) -> list[torch.Tensor] | None:
        """Repeats a call under each schedule that turns one of its races round, and marks the races that matter.

        Returns the tensors of the first schedule whose outputs differ. A call without races gives the
        same outputs under every schedule, and is not repeated.
        """
        hazards = [hazard for launch in launches for hazard in launch.hazards]
        if conditions.schedule is not None or any(hazard.fatal for hazard in hazards):
            return None
        differing = None
        for schedule, races in _telling_schedules(hazards):
            self.configure(replace(conditions, schedule=schedule))
            tensors = call.invoke()
            stopped = any(hazard.fatal for launch in self.take_launches() for hazard in launch.hazards)
            tolerance = _REORDERED_SUMS if any(race.facts.get("atomic") for race in races) else Tolerance()
            changed = sum(
                int(tolerance.mismatches(as_array(tensors[position]), as_array(output)).sum())
                for position, output in outputs.items()
            )
            for race in races:
                race.changed_elements = max(changed, stopped)
            if changed and differing is None:
                differing = tensors
        return differing


def _telling_schedules(hazards: list[Hazard]) -> Iterator[tuple[Schedule, list[Hazard]]]:
    """Holding a race's earlier instruction back lets the later one overtake it."""
    groups: dict[Schedule, list[Hazard]] = {}
    for hazard in hazards:
        if hazard.kind == "core-race":
            groups.setdefault(Schedule(reverse_cores=True), []).append(hazard)
        elif hazard.kind == "pipe-race" and hazard.other:
            schedule = Schedule("site", hazard.other.key)
            if schedule not in groups and len(groups) >= _MOST_SITES:
                schedule = Schedule("pipe", _PIPES[hazard.facts["from"]])
            groups.setdefault(schedule, []).append(hazard)
    yield from groups.items()
