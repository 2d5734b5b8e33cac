"""The emulator as a backend: builds any version of an operator's sources and runs it in the worker."""

import contextlib
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...core.chips import Machine
from ...core.errors import BuildError, NotChecked
from ...core.finding import Finding
from ...core.messages import Message, say
from ...core.operator import Operator, Sources
from ...core.progress import Progress
from ...core.trace import Launch
from ...core.trial import Schedule, TestResult, TestRun
from ...instrument.cpp.program import Program
from ...projects.discovery import Selection
from ..runner.backend import WorkerBackend
from ..runner.client import Worker
from ..runner.jobs import Judging
from ..runner.workspace import open_workspace
from .boot import worker_environment
from .build.builder import Builder
from .build.diagnostics import build_error
from .build.kernel_types import may_use_cube_cores
from .build.strictness import Refusal
from .hazards import explain_hazards
from .kernel_service import KernelService
from .large_tests.runs import LargeTests
from .large_tests.settling import Limits
from .launcher import setup_text
from .open_choices import without_open_verdicts
from .runtime import Runtime

_DEVICE_MODULE = f"{__package__}.worker.device"
_Result = TypeVar("_Result")


@contextlib.contextmanager
def open_runtime(progress: Progress) -> Iterator[Runtime]:
    """Starts to build what all operators share. On leaving, whatever still runs is ended."""
    with open_workspace(progress) as workspace:
        runtime = Runtime(workspace)
        try:
            runtime.start()
            yield runtime
        finally:
            runtime.cleanups.close()
            workspace.children.close()
            runtime.pool.shutdown(cancel_futures=True)
            if runtime.spare:
                runtime.spare.shutdown(cancel_futures=True)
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
        find_companion: Callable[[str], Operator | None] = lambda name: None,
    ) -> None:
        """Starts a worker, unless it is given one. `find_companion` looks for another operator that a test needs."""
        self.chip = machine.chip
        self.cores = machine.chip.vector_cores
        self.device = {"name": machine.chip.name, "torch_npu": "emulator"}
        self._runtime = runtime
        self._machine = machine
        self._is_attached = False
        self._find_companion = find_companion
        self._companions: dict[str, Operator | None] = {}  # by the name that was missed
        self._unbuilt: dict[str, Message] = {}  # why each of those that were found is not built
        self._large_tests = LargeTests(operator, runtime.progress, Limits(machine.seconds, judging.most_elements))
        self._service = KernelService()
        runtime.cleanups.callback(self._service.close)
        worker = worker or Worker(runtime.children, runtime.scratch, worker_environment())
        self._builder = Builder(runtime, [operator], machine.chip)
        self.sources = self._builder.sources
        super().__init__(runtime.workspace, worker, operator, selection, judging, machine.seconds)
        self._context = replace(self._context, may_use_cube_cores=may_use_cube_cores(self.sources.values()))
        if runtime.is_built:
            self._attach()  # the worker then gets ready while the operator is built

    def build(self, sources: Sources) -> None:
        self._builder.build(sources)

    def start(self, work: Callable[[], _Result]) -> Callable[[], _Result]:
        if self._runtime.spare is None:
            return work
        future = self._runtime.spare.submit(work)
        return lambda: work() if future.cancel() else future.result()

    @property
    def companions(self) -> list[Operator]:
        """The project's other operators that are built with this one, since its tests call them too."""
        return list(dict.fromkeys(operator for operator in self._companions.values() if operator))

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        """Runs the tests. A kernel that does not compile for their calls is an error, unless some test fails."""
        run_tests, replay = partial(self._large_tests.test, super().test, sources), partial(self.replay, sources)
        found = [
            without_open_verdicts(run, results, run_tests, replay)
            for run, results in zip(runs, run_tests(runs), strict=True)
        ]
        errors = self._service.errors(self._builder, sources)
        if errors and list(runs) == [TestRun()] and not any(result.is_failure for result in found[0]):
            if sources == self.sources:
                self._builder.refuse_foreign_kernels()
            build_errors = [error for error in errors if isinstance(error, BuildError) and error.findings]
            if len(build_errors) < len(errors):
                raise next(error for error in errors if error not in build_errors)
            raise build_error([error.compiler_output for error in build_errors], sources)
        for result in (result for results in found for result in results):
            if name := next((name for name in result.needed_operators if name in self._unbuilt), None):
                result.message = say(
                    "the operator {name}, which does not build: {why}", name=name, why=self._unbuilt[name]
                )
        return found

    def supply(self, results: Sequence[TestResult]) -> bool:
        before = self.companions, len(self._unbuilt)
        for name in (name for result in results if result.is_of_operator for name in result.needed_operators):
            if name not in self._companions:
                self._add_companion(name)
        return super().supply(results) or (self.companions, len(self._unbuilt)) != before

    def _add_companion(self, name: str) -> None:
        """Builds the operator of this name beside ours. If that cannot be done, its tests stay without a verdict."""
        companion = self._find_companion(name)
        if companion in (None, self.operator, *self.companions):
            self._companions[name] = None
            return
        self._companions[name] = companion
        try:
            builder = Builder(self._runtime, [self.operator, *self.companions], self.chip)
            builder.build(builder.sources)
        except NotChecked as error:
            self._companions[name] = None
            self._unbuilt[name] = error.message
            return
        self._builder, self.sources = builder, builder.sources
        self._context = replace(self._context, source_files=self._source_files())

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
            self._attach()
        return libraries.kernels, libraries.host, *libraries.examples

    def _attach(self) -> None:
        self._worker.attach(setup_text(self._runtime, self._machine, Schedule()), ("torch_npu", _DEVICE_MODULE))
        self._is_attached = True

    def _ticket(self, sources: Sources) -> str:
        return self._service.ticket(self._builder, sources)
