"""The device as a job in the worker sees it."""

import contextlib
import os
import pkgutil
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from ...core.lineage import Lineage
from ...core.messages import Message
from ...core.trace import Launch
from ...core.trial import Conditions
from ..runner.jobs import CALL_LIMIT_FACTOR, Job
from ..runner.scratch import python_roots
from .cases.calls import SavedCall
from .confinement import confine


@dataclass
class Exploration:
    tensors: list[torch.Tensor] | None = None  # as from `invoke`, of the first run whose outputs differ
    from_poison: dict[int, np.ndarray] = field(default_factory=dict)  # by output: elements that fresh memory decides


class Device(ABC):
    """The defaults are those of real hardware, which shows nothing of its inner workings."""

    is_traced = False
    is_usable = True  # false once a fault has spoilt this process's context
    repeats = 1  # how often a passing trial is run
    timer = signal.ITIMER_REAL
    remarks: Sequence[Message] = ()  # for the report
    seconds: float

    @classmethod
    @abstractmethod
    def for_job(cls, job: Job) -> "Device":
        """Opens the device, with the job's libraries loaded."""

    @abstractmethod
    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None: ...

    @abstractmethod
    def take_launches(self) -> list[Launch]:
        """Waits for them to end."""

    def prepare(self, call: SavedCall) -> None:
        return None

    def symbolize(self, launches: list[Launch]) -> None:
        return None

    def explore(
        self, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
    ) -> Exploration:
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
        return None

    @contextlib.contextmanager
    def limit(self, conditions: Conditions) -> Iterator[None]:
        """A call that never returns cannot be interrupted from Python, so this timer's signal ends the process."""
        signal.setitimer(self.timer, CALL_LIMIT_FACTOR * (conditions.seconds or self.seconds))
        try:
            yield
        finally:
            signal.setitimer(self.timer, 0)


def open_device(job: Job) -> Device:
    context = job.context
    confine(job)
    os.chdir(context.project)
    packages = python_roots(context.project if context.selection.needs_project else context.origin)[:-1]
    if context.device and context.device.as_installed:
        packages = []
    sys.path[:0] = map(str, [*packages, context.project])
    return pkgutil.resolve_name(job.device_class).for_job(job)
