"""The device as a job in the worker sees it."""

import contextlib
import os
import pkgutil
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from ...core.derivation import Derivation
from ...core.inspection import Inspect, Inspection
from ...core.lineage import Lineage
from ...core.messages import Message
from ...core.trace import Launch
from ...core.trial import Conditions, Derive, SceneFacts
from ..runner.jobs import Job, JobContext, call_limit
from ..runner.scratch import python_roots
from .cases.calls import SavedCall
from .cases.saved_case import SavedCase
from .confinement import confine


@dataclass
class Exploration:
    """What came of repeating a call under other schedules, and with other garbage in fresh memory."""

    tensors: list[torch.Tensor] | None = None  # as from `invoke`, of the first run whose outputs differ
    from_poison: dict[int, np.ndarray] = field(default_factory=dict)  # by output: elements that fresh memory decides


class Device(ABC):
    """What a job needs of a backend. The defaults are those of real hardware, which shows nothing of its inside."""

    is_traced = False
    is_usable = True  # false once a fault has spoilt this process's context
    repeats = 1  # how often a passing trial is run
    timer = signal.ITIMER_REAL  # the kind of time that `limit` counts
    remarks: Sequence[Message] = ()  # for the report
    seconds: float  # the limit for one core

    @classmethod
    @abstractmethod
    def for_job(cls, job: Job) -> "Device":
        """Opens the device, with the job's libraries loaded."""

    @abstractmethod
    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None:
        """Sets how the launches from now on run. An allocation limit is in bytes: 0 lifts it, and None keeps it."""

    @abstractmethod
    def take_launches(self) -> list[Launch]:
        """Waits for the launches since the last call to end, and returns them."""

    def take_vendor_operators(self) -> set[str]:
        """Returns the vendor's own operators that were computed in some other way since the last call."""
        return set()

    def scene_facts(self) -> SceneFacts:
        """Describes the case that ran last, if the operator is a scene."""
        return SceneFacts()

    def prepare(self, call: SavedCall) -> None:
        """Clears away what earlier work has left on the device, before this call is made."""
        return None

    def symbolize(self, launches: list[Launch]) -> None:
        """Fills in the source lines of the launches' sites."""
        return None

    def explore(
        self, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
    ) -> Exploration:
        """Repeats a call in each way that its hazards suggest, and notes in them what that changes."""
        return Exploration()

    def follow(
        self,
        call: SavedCall,
        conditions: Conditions,
        launches: list[Launch],
        position: int,
        elements: np.ndarray,
        are_wrong: bool,
    ) -> Lineage | None:
        """Traces these elements of the output at that position back to the instructions that made them."""
        return None

    def derive(self, case: SavedCase, request: Derive) -> tuple[Derivation | None, list[Launch]]:
        """Makes the case's call, and lines up how it computes some elements with how the reference does."""
        return None, []

    def inspect(self, case: SavedCase, request: Inspect) -> tuple[Inspection | None, list[Launch]]:
        """Makes the case's call, and returns what the snapshots in its code show."""
        return None, []

    @contextlib.contextmanager
    def limit(self, conditions: Conditions) -> Iterator[None]:
        """Ends the process if a call of the operator takes too long, since Python cannot interrupt one."""
        signal.setitimer(self.timer, call_limit(conditions, self.seconds))
        try:
            yield
        finally:
            signal.setitimer(self.timer, 0)


def open_device(job: Job) -> Device:
    """Moves this process into the copy of the project, and returns the device that the job names."""
    context = job.context
    confine(job)
    os.chdir(context.project)
    sys.path[:0] = [str(folder) for folder in (*_package_folders(context), context.project)]
    return pkgutil.resolve_name(job.device_class).for_job(job)


def _package_folders(context: JobContext) -> list[Path]:
    """Returns the folders of the project's own packages, unless the installed ones are to be tested."""
    if context.device and context.device.as_installed:
        return []
    project = context.project if context.selection.needs_project else context.origin
    return [folder for folder in python_roots(project) if folder != project]
