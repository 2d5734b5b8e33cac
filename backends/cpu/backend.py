"""The emulator as a backend: builds any version of an operator's sources and runs it in the worker."""

import contextlib
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

from ...core.chips import Machine
from ...core.finding import Finding
from ...core.messages import say
from ...core.operator import Operator, Sources
from ...core.progress import Progress
from ...core.trace import Launch
from ...core.trial import Schedule
from ...instrument.cpp.program import Program
from ...projects.discovery import Selection
from ..runner.backend import WorkerBackend
from ..runner.client import Worker
from ..runner.jobs import Judging
from ..runner.workspace import open_workspace
from .build.builder import Builder
from .build.strictness import Refusal
from .hazards import explain_hazards
from .launcher import setup_text, worker_environment
from .runtime import Runtime

_DEVICE_MODULE = f"{__package__}.worker.device"


@contextlib.contextmanager
def open_runtime(progress: Progress) -> Iterator[Runtime]:
    """Starts to build what all operators share. On leaving, whatever still runs is ended."""
    with open_workspace(progress) as workspace:
        runtime = Runtime(workspace)
        try:
            runtime.start()
            yield runtime
        finally:
            workspace.children.close()
            runtime.pool.shutdown(cancel_futures=True)
            runtime.cache.close()


class CpuBackend(WorkerBackend):
    """Runs one operator on the emulator."""

    is_emulated = True
    device_class = f"{_DEVICE_MODULE}:CpuDevice"
    where = say("on the emulator")
    thoroughness = say("under every schedule")

    def __init__(
        self,
        runtime: Runtime,
        operator: Operator,
        selection: Selection,
        machine: Machine,
        judging: Judging,
        worker: Worker | None = None,
    ) -> None:
        """Starts a worker, unless it is given one."""
        self.chip = machine.chip
        self.cores = machine.chip.vector_cores
        self.device = {"name": machine.chip.name, "torch_npu": "emulator"}
        self._runtime = runtime
        self._machine = machine
        self._is_attached = False
        worker = worker or Worker(runtime.children, runtime.scratch, worker_environment())
        self._builder = Builder(runtime, [operator], machine.chip)
        self.sources = self._builder.sources
        super().__init__(runtime.workspace, worker, operator, selection, judging, machine.seconds)

    def build(self, sources: Sources) -> None:
        self._builder.build(sources)

    def kernel_narrowings(self) -> list[Refusal]:
        """Lists the braced values in the project's kernels that the device compiler would refuse."""
        return self._builder.kernel_narrowings(self.sources)

    def refusals(self, sources: Sources, files: Set[str]) -> set[Refusal]:
        """Lists what Clang would refuse in the units that read any of these files."""
        return self._builder.refusals(sources, files)

    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]:
        return explain_hazards(Program(self.operator, sources), launches)

    def _libraries(self, sources: Sources) -> tuple[Path, ...]:
        libraries = self._builder.build(sources)
        if not self._is_attached:
            self._worker.attach(setup_text(self._runtime, self._machine, Schedule()), ("torch_npu", _DEVICE_MODULE))
            self._is_attached = True
        return libraries.kernels, libraries.host
