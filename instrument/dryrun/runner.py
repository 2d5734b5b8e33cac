"""Chooses the inputs to work through, and runs host and kernel on each."""

import contextlib
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...core.case import TensorInfo
from ...core.chips import Chip
from ..cpp.program import Program, launches_in
from ..cpp.syntax import Node
from .definitions import Definitions, Routine
from .device import Device
from .host import Host
from .record import CoreRun, DryRun, LaunchRun
from .values import AUTO, REALS, UNKNOWN, Cell, Refused, Stuck, Tensor, Term

_ELEMENTS = ("half", "float", "bfloat16_t")
# A ragged and a round size for one core, for a few, and for all; as (rows, columns).
_SMALL = ((1, 64), (1, 1003), (3, 256))
_SPREAD = ((7, 33), (1, 16384), (50, 1001), (100, 256), (1, 100003))
# Only the first and last cores are run on these, and only for a while.
_LARGE = ((1, 1500007), (2001, 1024), (96, 5000), (96, 40000), (1 << 21, 1 << 12))
_SMALL_FUEL, _SPREAD_FUEL, _LARGE_FUEL, _HOST_FUEL = 3000, 8000, 700, 3000
_CALL_FUEL = 100_000
_INTERNAL_ERRORS = (KeyError, IndexError, TypeError, AttributeError, RecursionError, OverflowError)


@dataclass(frozen=True)
class _Layout:
    """How the inputs' shapes follow from rows and columns."""

    rank: int
    vectors: frozenset[int]  # the inputs that have one row's length, as weights do

    def shape(self, size: tuple[int, int]) -> tuple[int, ...]:
        return (math.prod(size),) if self.rank == 1 else (*[1] * (self.rank - 2), *size)


class DryRunner:
    def __init__(self, program: Program, chip: Chip, cores: int) -> None:
        self._program = program
        self._host = Host(Definitions(program.host_files), chip, cores, self._launch)
        self._device = Device(Definitions(program.kernel_files))
        self._fuel, self._is_sampled = 0, False
        self.entry = self._find_entry()
        self.reason = "" if self.entry else "no torch function that launches the kernel was found"

    def _find_entry(self) -> Routine | None:
        """The outermost host function that takes a tensor and leads to a launch."""
        routines = [routine for named in self._host.definitions.routines.values() for routine in named]
        reaching = [routine for routine in routines if any(launches_in(routine.node["body"]))]
        for routine in reaching:
            name = routine.node["declarator"].name
            reaching += [r for r in routines if r not in reaching and any(c.name == name for c in r.node.calls())]
        taking = [routine for routine in reaching if any(map(_is_tensor, routine.parameters))]
        called = {call.name for routine in taking for call in routine.node["body"].calls()}
        return next((routine for routine in taking if routine.node["declarator"].name not in called), None)

    @cached_property
    def runs(self) -> list[DryRun]:
        """Those that reached a launch or lost bits on the way, the smallest first for each type."""
        runs: list[DryRun] = []
        for element in _ELEMENTS if self.entry else ():
            if (element == "bfloat16_t" and runs) or (layout := self._layout(element)) is None:
                continue
            plan = [(size, _SMALL_FUEL) for size in _SMALL] + [(size, _SPREAD_FUEL) for size in _SPREAD if not runs]
            made: list[DryRun] = []
            for size, fuel in plan + [(size, 0) for size in _LARGE]:
                run = self._try(layout, size, element, fuel)
                made += [run] if run and (run.launches or run.narrowings) else []
                self.reason = self.reason or (run.stuck if run else "")
            runs += made
        self.reason = self.reason or "none of the shapes and types that were tried could be followed to the end"
        return runs

    def _layout(self, element: str) -> _Layout | None:
        assert self.entry is not None
        later = range(1, min(sum(map(_is_tensor, self.entry.parameters)), 4))
        subsets = [frozenset(c) for count in range(len(later) + 1) for c in itertools.combinations(later, count)]
        for rank, vectors in itertools.product((2, 1, 3, 4), subsets):
            for size in ((2, 64), (2, 4096)):
                run = self._try(_Layout(rank, vectors), size, element, None)
                self.reason = self.reason or (run.stuck if run else "")
                if run:
                    return _Layout(rank, vectors) if run.launches else None
        return None

    def run_on(self, arguments: tuple[TensorInfo | float | None, ...]) -> DryRun | None:
        """For one real call. None if it does not fit the host function, or is refused."""
        if self.entry is None or len(arguments) != len(self.entry.parameters):
            return None
        run, values = DryRun((), ""), []
        for parameter, given in zip(self.entry.parameters, arguments, strict=True):
            if isinstance(given, TensorInfo):
                run.inputs.append(Tensor(_name(parameter), given.shape, _element(given.dtype)))
            known = run.inputs[-1] if isinstance(given, TensorInfo) else int(given) if type(given) is bool else given
            values.append(UNKNOWN if known is None else known)
        return self._invoke(run, values, _CALL_FUEL)

    def is_pinned(self, run: DryRun, tensor: Tensor) -> bool:
        """Whether the host would refuse this input with another size, so that all of it must be meant to be read."""
        shapes = [(*(t.shape or ())[:-1], (t.shape or (0,))[-1] // 2) if t is tensor else t.shape for t in run.inputs]
        return self._run(DryRun(run.shape, run.element), shapes, None) is None

    def _try(self, layout: _Layout, size: tuple[int, int], element: str, fuel: int | None) -> DryRun | None:
        shape = layout.shape(size)
        shapes = (shape[-1:] if number in layout.vectors else shape for number in itertools.count())
        return self._run(DryRun(shape, element), shapes, fuel)

    def _run(self, run: DryRun, shapes: Iterable[tuple[int, ...] | None], fuel: int | None) -> DryRun | None:
        """None if the host refuses. With no `fuel`, no kernel is run, and with 0 only a sample."""
        assert self.entry is not None
        supply, arguments = iter(shapes), []
        for parameter in self.entry.parameters:
            name = _name(parameter)
            if _is_tensor(parameter):
                run.inputs.append(Tensor(name, next(supply), run.element))
            is_real = "type" in parameter.fields and parameter["type"].text in REALS
            value = run.inputs[-1] if _is_tensor(parameter) else Term("parameter", (name,)) if is_real else UNKNOWN
            arguments.append(value)
        return self._invoke(run, arguments, fuel)

    def _invoke(self, run: DryRun, values: list[Any], fuel: int | None) -> DryRun | None:
        assert self.entry is not None
        arguments = [Cell(value, AUTO) for value in values]
        self._fuel, self._is_sampled = fuel or 0, fuel == 0
        self._host.restart(run, _HOST_FUEL)
        try:
            with _as_stuck(self.entry.node):
                result = self._host.invoke(self.entry, self.entry.node, arguments, None, ())
        except Refused:
            return None
        except Stuck as stuck:
            run.stuck = str(stuck)
            return run
        run.outputs = [
            value.storage for value in (result if isinstance(result, list) else [result]) if isinstance(value, Tensor)
        ]
        return run

    def _launch(self, launch: LaunchRun) -> None:
        run, entries = self._host.run, self._device.definitions.routines.get(launch.kernel, [])
        if len(entries) != 1 or len(entries[0].parameters) != len(launch.arguments):
            run.stuck = f"the kernel {launch.kernel} is not defined once, as a plain function with these arguments"
            return
        chosen = sorted({0, launch.blocks - 1}) if self._is_sampled else range(launch.blocks if self._fuel else 0)
        for index in chosen:
            launch.cores.append(core := CoreRun(index))
            self._device.restart(run, _LARGE_FUEL if self._is_sampled else self._fuel)
            self._device.begin_core(core, launch.blocks)
            try:
                with _as_stuck(launch.node):
                    self._device.invoke(entries[0], launch.node, [Cell(v, AUTO) for v in launch.arguments], None, ())
                core.finished = True
            except Stuck as stuck:
                run.stuck = run.stuck or str(stuck)
                if not self._is_sampled:
                    return
            self._fuel = self._device.fuel if not self._is_sampled else 0


@contextlib.contextmanager
def _as_stuck(node: Node) -> Any:
    """Source that does not compile, or that the parser misreads, has calls and nodes of unexpected shapes."""
    try:
        yield
    except _INTERNAL_ERRORS:
        raise Stuck(node, "leads to code that is not understood") from None


def _is_tensor(parameter: Node) -> bool:
    return "type" in parameter.fields and parameter["type"].name == "Tensor"


def _name(parameter: Node) -> str:
    return parameter["declarator"].name if "declarator" in parameter.fields else ""


def _element(dtype: str) -> str:
    return {"float16": "half", "float32": "float", "float64": "double", "bool": "bool"}.get(dtype, f"{dtype}_t")
