"""Watches a test as it runs: its calls of the operator, and what it compares their outputs with."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from ....core.silent_failures import CallStack, Ruling, function_of
from ....core.tolerance import Tolerance
from ....core.trace import GAPS, Launch
from ....core.trial import TestRun
from ...runner.jobs import GAP_MARKERS, JobContext
from ..cases.calls import SavedCall, changed_arguments, output_name, output_positions
from ..cases.op_graph import watched_call
from ..cases.tensors import leaves
from ..cost import Cost
from ..device import Device
from .comparison_tracker import Noticer
from .comparisons import TORCH_FUNCTIONS, read_comparison, result_for_equal_sides
from .corruption import corrupt
from .output_arrays import OutputArray
from .record import RecordedCall, Recording

_REDUNDANT, _BLOCK = 1.5, 32
_TORCH_NAMESPACES = ("aten", "prim", "prims", "profiler")


class Recorder(TorchFunctionMode):
    def __init__(self, device: Device, context: JobContext, run: TestRun, before_call: Callable[[], None]) -> None:
        super().__init__()
        self._before_call = before_call
        self._device, self._context, self._run = device, context, run
        self._followed: set[tuple[frozenset[int], int]] = set()
        OutputArray.listener = self.notice_comparison
        self.begin("")

    def begin(self, test: str) -> None:
        self.recording = Recording()
        rulings = self._context.rulings.items()
        self.rulings: dict[CallStack, Ruling] = {
            site: ruling for (function, site), ruling in rulings if function == function_of(test)
        }
        self._noticer = Noticer(self._context, self._run, self.recording, self.rulings)

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        if isinstance(func, torch._ops.OpOverloadPacket | torch._ops.OpOverload):
            path = tuple(str(func).split("."))
            if path[0] not in _TORCH_NAMESPACES:
                return self._call_operator(func, path, args, kwargs)
        result, is_random = watched_call(func, args, kwargs)
        name = getattr(func, "__name__", "")
        result = self.recording.measures.follow(func, args, kwargs, result)
        if name in TORCH_FUNCTIONS and isinstance(result, torch.Tensor | bool):
            result = self._compared(name, args, kwargs, result)
        self.recording.tape.record(func, args, kwargs, result, is_random)
        if name == "numpy" and isinstance(result, np.ndarray) and self.recording.tape.from_output(args[0]):
            return result.view(OutputArray)
        return result

    def _compared(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
        """Returns the result that the test is to get."""
        with torch._C.DisableTorchFunction():
            if isinstance(result, torch.Tensor) and self.recording.measures.knows(result):
                return result  # a step in measuring an earlier comparison
            entry, agrees = self._noticer.notice(*read_comparison(name, args, kwargs, result))
            if agrees:
                return result_for_equal_sides(name, result)
            if entry and isinstance(result, torch.Tensor):
                self.recording.measures.start(result, result_for_equal_sides(name, result), entry)
        return result

    def notice_comparison(self, first: Any, second: Any, tolerance: Tolerance | None, failed: bool | None) -> bool:
        with torch._C.DisableTorchFunction():
            return self._noticer.notice(first, second, tolerance, failed)[1]

    def _call_operator(
        self, operator: Callable[..., Any], path: tuple[str, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        __tracebackhide__ = True
        recording = self.recording
        if recording.fault:
            raise RuntimeError(f"the device is unusable after the kernel's fault ({recording.fault})")
        if path[1] not in self._context.torch_names:
            try:
                return operator(*args, **kwargs)
            except RuntimeError as error:
                if any(marker in str(error) for marker in GAP_MARKERS):
                    recording.other_operators.append((path[1], error))
                raise

        arguments = leaves((args, kwargs))
        Cost.refuse_if_too_large([(tensor.shape, tensor.dtype) for tensor in arguments])
        call = RecordedCall(SavedCall.of(path, args, kwargs), [recording.tape.origin(tensor) for tensor in arguments])
        recording.calls.appendleft(call)
        recording.call_count += 1
        recording.inputs[call.saved.inputs] = None
        self._before_call()
        self._device.configure(self._run.conditions)
        self._device.prepare(call.saved)
        with self._device.limit(self._run.conditions):
            try:
                result = operator(*args, **kwargs)
            except Exception as error:
                recording.gap = next((str(error) for marker in GAP_MARKERS if marker in str(error)), recording.gap)
                recording.add_launches(self._device.take_launches())
                raise
            launches = self._device.take_launches()
        if any(hazard.kind in GAPS for launch in launches for hazard in launch.hazards):
            recording.add_launches(launches)
            raise RuntimeError("the emulator gave the launch up")  # which spares the test its reference
        if not self._device.is_usable:
            recording.add_launches(launches)
            recording.harmful_call = call
            raise RuntimeError("the kernel faulted")
        returned = leaves(result)
        tensors, written = returned + arguments, {allocation for launch in launches for allocation in launch.written}
        written |= set() if self._device.is_traced else changed_arguments(call.saved, arguments)
        positions = output_positions(tensors, len(returned), written, call.saved.mutable)
        call.outputs = {position: tensors[position] for position in positions}
        call.returned, addresses = len(returned), {tensor.data_ptr() for tensor in returned}
        call.aliases = {at for at in positions[len(returned) :] if tensors[at].data_ptr() in addresses}
        with torch.no_grad():
            self._finish_call(call, launches)
        return result

    def _finish_call(self, call: RecordedCall, launches: list[Launch]) -> None:
        recording, run, number = self.recording, self._run, self.recording.call_count
        if run.corrupt and launches:
            for position, output in call.outputs.items():
                # An argument that is also returned is spoilt once, as the latter.
                is_chosen = (number, position) in run.corrupted if run.corrupted else position not in call.aliases
                if is_chosen:
                    corrupt(output, run.corrupt, run.corrupts_one)
        else:
            self._explore(call, launches)
        if not launches and all(math.prod(tensor.shape) for tensor in call.saved.tensors):
            recording.unlaunched[call.saved.inputs] = None
        recording.add_launches(launches)
        for launch in launches:
            overlaps = any(
                h.kind == "core-race" and h.facts["other_writes"] and not h.facts.get("atomic") for h in launch.hazards
            )
            held = sum(output.nbytes for output in call.outputs.values())
            recording.is_redundant |= overlaps and launch.stored_bytes > _REDUNDANT * held + _BLOCK * launch.blocks
        if recording.harmful_call is None and any(hazard.is_error for launch in launches for hazard in launch.hazards):
            recording.harmful_call = call
        for position, output in call.outputs.items():
            call.output_nodes[position] = recording.tape.mark_output(output, (number, position))
            if len(call.outputs) > 1 and not call.aliases and output.numel():
                recording.output_names[number, position] = output_name(call.saved, call.returned, position)

    def _explore(self, call: RecordedCall, launches: list[Launch]) -> None:
        conditions = self._run.conditions
        found = self._device.explore(call.saved, call.outputs, launches, conditions)
        # Following elements is slow, and the same instructions would show the same origins again.
        sites = frozenset(use.site.key for launch in launches for use in launch.instructions)
        for position, elements in found.from_poison.items():
            if not conditions.choice and (sites, position) not in self._followed:
                self._followed.add((sites, position))
                self._device.follow(call.saved, conditions, launches, position, elements, are_wrong=False)
        for position, output in call.outputs.items():
            if found.tensors and found.tensors[position].shape == output.shape:
                output.copy_(found.tensors[position])
