"""Chooses the inputs to work through, and runs host and kernel on each."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.case import TensorInfo
from ...core.chips import Chip
from ...core.messages import NOTHING, Message, Template, say
from ..ascendc import cube
from ..cpp.launches import launches_in
from ..cpp.program import Program
from ..cpp.syntax import MisreadSource, Node
from .definitions import Definitions, Routine, name_of_parameter
from .host import HostInterpreter
from .interpreter import NESTS_TOO_DEEPLY
from .kernel import KernelInterpreter
from .record import CoreRun, DryRun, LaunchRun
from .values import AUTO, CANNOT_BE_PARSED, REALS, UNKNOWN, Cell, InputsRefused, Stuck, Tensor, Term, element_of


@dataclass(frozen=True)
class _Effort:
    """How far a call's kernels are followed. Fuel counts calls and passes of loops, and keeps a review to seconds."""

    fuel: int  # for all cores together, or for each one of a sample
    is_sampled: bool = False  # only the first and the last core are run


_HOST_ONLY = _Effort(0)
_ONE_REAL_CALL = _Effort(100_000)
_HOST_FUEL = 3000
# Ragged and round sizes, as (rows, columns): for one core or a few, for all, and for many tiles on each.
_SMALL = [(size, _Effort(3000)) for size in ((1, 64), (1, 1003), (3, 256))]
_SPREAD = [(size, _Effort(8000)) for size in ((7, 33), (1, 16384), (50, 1001), (100, 256), (1, 100003))]
_LARGE = [
    (size, _Effort(700, is_sampled=True))
    for size in ((1, 1500007), (2001, 1024), (96, 5000), (96, 40000), (1 << 21, 1 << 12))
]
# With these the host is asked which ranks it accepts.
_TRIAL_SIZES = ((2, 64), (2, 4096))
_RANKS = (2, 1, 3, 4)
# Of so many tensors, each but the first is also tried as a vector.
_MOST_TENSORS_VARIED = 4


@dataclass(frozen=True)
class _ShapePlan:
    """How the inputs' shapes follow from rows and columns."""

    rank: int
    vectors: frozenset[int]  # the inputs that have one row's length, as weights do

    def shape(self, size: tuple[int, int]) -> tuple[int, ...]:
        return (math.prod(size),) if self.rank == 1 else (*[1] * (self.rank - 2), *size)


class DryRunner:
    """Runs the operator's torch function."""

    def __init__(self, program: Program, chip: Chip, cores: int) -> None:
        self._host = HostInterpreter(Definitions(program.host_files), chip, cores, self._start_kernel)
        self._kernel = KernelInterpreter(Definitions(program.kernel_files))
        self._fuel, self._is_sampled = 0, False
        self._first_obstacle = NOTHING
        self._uses_cube = cube.is_used_by(program)
        self.entry = None if self._uses_cube else _find_entry(self._host.definitions)

    @property
    def reason(self) -> Message:
        """Why `runs` may lack one that was followed to its end."""
        if self._uses_cube:
            return say("a kernel for the Cube is checked only by running it")
        if self.entry is None:
            return say("no torch function that launches the kernel was found")
        return self._first_obstacle or say("none of the shapes and types that were tried could be followed to the end")

    @cached_property
    def runs(self) -> list[DryRun]:
        """Those that reached a launch or lost bits on the way, the smallest first for each type."""
        if self.entry is None:
            return []
        runs = self._runs_of(self.entry, "half", with_spread=True)
        # The split among cores seldom depends on the type, so its many sizes are tried only with the first.
        runs += self._runs_of(self.entry, "float", with_spread=not runs)
        return runs or self._runs_of(self.entry, "bfloat16_t", with_spread=True)

    def _runs_of(self, entry: Routine, element: str, with_spread: bool) -> list[DryRun]:
        plan = self._accepted_plan(entry, element)
        if plan is None:
            return []
        sizes = [*_SMALL, *_SPREAD, *_LARGE] if with_spread else [*_SMALL, *_LARGE]
        runs = [self._try(entry, plan, size, element, effort) for size, effort in sizes]
        return [run for run in runs if run and (run.launches or run.narrowings)]

    def _accepted_plan(self, entry: Routine, element: str) -> _ShapePlan | None:
        """Returns the first shapes that the host does not refuse, if they lead to a launch."""
        later = range(1, min(sum(map(_is_tensor, entry.parameters)), _MOST_TENSORS_VARIED))
        subsets = [subset for count in range(len(later) + 1) for subset in itertools.combinations(later, count)]
        for rank, vectors, size in itertools.product(_RANKS, subsets, _TRIAL_SIZES):
            plan = _ShapePlan(rank, frozenset(vectors))
            if run := self._try(entry, plan, size, element, _HOST_ONLY):
                return plan if run.launches else None
        return None

    def run_on(self, arguments: tuple[TensorInfo | float | None, ...]) -> DryRun | None:
        """Runs one real call. Returns None if it does not fit the host function, or is refused."""
        if self.entry is None or len(arguments) != len(self.entry.parameters):
            return None
        run, values = DryRun((), ""), []
        for parameter, given in zip(self.entry.parameters, arguments, strict=True):
            if isinstance(given, TensorInfo):
                run.inputs.append(Tensor(name_of_parameter(parameter), given.shape, element_of(given.dtype)))
                values.append(run.inputs[-1])
            elif isinstance(given, bool):
                values.append(int(given))
            else:
                values.append(UNKNOWN if given is None else given)
        return self._invoke(self.entry, run, values, _ONE_REAL_CALL)

    def insists_on_size(self, run: DryRun, tensor: Tensor) -> bool:
        """Tells whether the host would refuse this input with shorter rows."""
        assert self.entry is not None
        *leading, columns = tensor.shape or (0,)
        shapes = [(*leading, columns // 2) if given is tensor else given.shape for given in run.inputs]
        return self._run(self.entry, DryRun(run.shape, run.element), shapes, _HOST_ONLY) is None

    def _try(
        self, entry: Routine, plan: _ShapePlan, size: tuple[int, int], element: str, effort: _Effort
    ) -> DryRun | None:
        shape = plan.shape(size)
        shapes = (shape[-1:] if number in plan.vectors else shape for number in itertools.count())
        run = self._run(entry, DryRun(shape, element), shapes, effort)
        if run and not self._first_obstacle:
            self._first_obstacle = run.stuck
        return run

    def _run(
        self, entry: Routine, run: DryRun, shapes: Iterable[tuple[int, ...] | None], effort: _Effort
    ) -> DryRun | None:
        """Calls with tensors of these shapes, and a symbol for each real number. Returns None if the host refuses."""
        supply, values = iter(shapes), []
        for parameter in entry.parameters:
            name = name_of_parameter(parameter)
            if _is_tensor(parameter):
                run.inputs.append(Tensor(name, next(supply), run.element))
                values.append(run.inputs[-1])
            elif "type" in parameter.fields and parameter["type"].text in REALS:
                values.append(Term("parameter", (name,)))
            else:
                values.append(UNKNOWN)
        return self._invoke(entry, run, values, effort)

    def _invoke(self, entry: Routine, run: DryRun, values: list[Any], effort: _Effort) -> DryRun | None:
        self._fuel, self._is_sampled = effort.fuel, effort.is_sampled
        self._host.restart(run, _HOST_FUEL)
        try:
            with _within_limits(entry.node):
                result = self._host.invoke(entry, entry.node, [Cell(value, AUTO) for value in values])
        except InputsRefused:
            return None
        except Stuck as stuck:
            run.stuck = stuck.reason
            return run
        results = result if isinstance(result, list) else [result]
        run.outputs = [value.storage for value in results if isinstance(value, Tensor)]
        return run

    def _start_kernel(self, launch: LaunchRun) -> None:
        run, kernels = self._host.run, self._kernel.definitions.routines.get(launch.kernel, [])
        if len(kernels) != 1 or len(kernels[0].parameters) != len(launch.arguments):
            run.stuck = say(
                "the kernel {kernel} is not defined once, as a plain function with these arguments",
                kernel=launch.kernel,
            )
        elif self._is_sampled:
            for index in sorted({0, launch.blocks - 1}):
                self._run_core(kernels[0], launch, index)
        elif self._fuel:
            for index in range(launch.blocks):
                if not self._run_core(kernels[0], launch, index):
                    return
                self._fuel = self._kernel.fuel

    def _run_core(self, kernel: Routine, launch: LaunchRun, index: int) -> bool:
        """Runs one core, and tells whether it got to its end."""
        run, core = self._host.run, CoreRun(index)
        launch.cores.append(core)
        self._kernel.restart(run, self._fuel)
        self._kernel.begin_core(core, launch.blocks)
        try:
            with _within_limits(launch.node):
                self._kernel.invoke(kernel, launch.node, [Cell(value, AUTO) for value in launch.arguments])
            core.finished = True
        except Stuck as stuck:
            run.stuck = run.stuck or stuck.reason
        return core.finished


def _find_entry(definitions: Definitions) -> Routine | None:
    """Returns the outermost host function that takes a tensor and leads to a launch."""
    routines = [routine for named in definitions.routines.values() for routine in named]
    launching = [routine for routine in routines if any(launches_in(routine.node["body"]))]
    for callee in launching:  # which grows meanwhile
        callers = [routine for routine in routines if any(call.name == callee.name for call in routine.node.calls())]
        launching += [caller for caller in callers if caller not in launching]
    candidates = [routine for routine in launching if any(map(_is_tensor, routine.parameters))]
    called = {call.name for routine in candidates for call in routine.node["body"].calls()}
    return next((routine for routine in candidates if routine.name not in called), None)


@contextlib.contextmanager
def _within_limits(node: Node) -> Iterator[None]:
    """Gets stuck on source that the parser misreads, or that exceeds Python's depth or range of numbers."""
    try:
        yield
    except MisreadSource as misread:
        raise Stuck(misread.node, CANNOT_BE_PARSED) from None
    except RecursionError:
        raise Stuck(node, NESTS_TOO_DEEPLY) from None
    except OverflowError:
        raise Stuck(node, Template("{place} leads to a number that is too large for any type")) from None


def _is_tensor(parameter: Node) -> bool:
    return "type" in parameter.fields and parameter["type"].name == "Tensor"
