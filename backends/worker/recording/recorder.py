"""Watches a test as it runs: its calls of the operator, and what it compares their outputs with."""

import contextlib
import ctypes
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack

from ....core.kinds.ordering import CORE_RACE
from ....core.kinds.run import TOO_SLOW
from ....core.messages import NOTHING, say
from ....core.silent_failures import CallStack, Ruling, function_of
from ....core.trace import Launch
from ....core.trial import TestRun
from ...runner.jobs import JobContext
from ..cases.calls import SavedCall, changed_arguments, output_name, output_positions
from ..cases.op_graph import name_of, watched_call
from ..cases.tensors import leaves
from ..device import Device
from ..errors import is_marked_as_gap
from ..large_calls.resizer import Resizer
from ..large_calls.state import LargeCall
from ..size_limit import SizeLimit, TooLarge, sizes_of
from .comparison_tracker import ComparisonTracker
from .comparisons import TORCH_COMPARISONS, OutputArray, SeenComparison, read_comparison, result_for_equal_sides
from .corruption import corrupt
from .record import RecordedCall, Recording

_TORCH_NAMESPACES = ("aten", "prim", "prims", "profiler")
# Cores do each other's work if they store this many times what the outputs hold, besides a padded last block each.
_REDUNDANT_STORES = 1.5
_BLOCK_BYTES = 32
_C_LIBRARY = ctypes.CDLL(None)
_GIVEN_UP = say("the emulator gave the launch up")


class Recorder(TorchFunctionMode):
    """Sees every torch call while it is entered, and keeps the `recording` of the test that is running."""

    recording: Recording
    rulings: dict[CallStack, Ruling]  # those for that test

    def __init__(self, device: Device, context: JobContext, run: TestRun, before_call: Callable[[], None]) -> None:
        """Takes a function to call when a call of the operator has been saved, and is about to be made."""
        super().__init__()
        self._device = device
        self._context = context
        self._run = run
        self._before_call = before_call
        self._followed: set[tuple[frozenset[int], int]] = set()  # the instructions and the position of each output
        OutputArray.listener = self.on_comparison
        self.begin("")

    def begin(self, test: str) -> None:
        """Starts the recording of another test."""
        self.recording = Recording()
        resizer = Resizer(dict(self._run.resizings).get(test))
        LargeCall.current = LargeCall(resizer, is_glimpse=self._run.conditions.extent == "glimpse")
        if LargeCall.current.is_glimpse:
            self._device.configure(self._run.conditions)  # for the memory of its inputs
        rulings = self._context.rulings.items()
        self.rulings = {site: ruling for (function, site), ruling in rulings if function == function_of(test)}
        self._tracker = ComparisonTracker(self._context, self._run, self.recording, self.rulings)

    @contextlib.contextmanager
    def watching_backward_passes(self) -> Iterator[None]:
        """Sees the calls in the `backward` of autograd functions too. torch leaves a mode while it runs that."""
        apply = BackwardCFunction.apply

        def watched(context: BackwardCFunction, *gradients: Any) -> Any:
            with contextlib.nullcontext() if self in _get_current_function_mode_stack() else self:
                return apply(context, *gradients)

        with mock.patch.object(BackwardCFunction, "apply", watched), torch.autograd.set_multithreading_enabled(False):
            yield

    def on_comparison(self, seen: SeenComparison) -> bool:
        """Serves as the `Listener` for comparisons that are no torch call."""
        with torch._C.DisableTorchFunction():
            return self._tracker.track(seen).is_made_to_agree

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        if isinstance(func, torch._ops.OpOverloadPacket | torch._ops.OpOverload):
            path = tuple(str(func).split("."))
            if path[0] not in _TORCH_NAMESPACES:
                return self._call_custom_operator(func, path, args, kwargs)
        if not LargeCall.current.is_self_served:
            args, kwargs = LargeCall.current.resizer.arguments_for(func, args, kwargs)
        name = name_of(func)
        if self.recording.graph.is_full and self._concerns_no_output(name, args, kwargs):
            return func(*args, **kwargs)
        result, is_random = watched_call(func, args, kwargs)
        result = self.recording.measures.follow(func, args, kwargs, result)
        if name in TORCH_COMPARISONS and isinstance(result, torch.Tensor | bool):
            with torch._C.DisableTorchFunction():
                result = self._on_torch_comparison(name, args, kwargs, result)
        self.recording.graph.record(func, args, kwargs, result, is_random)
        if name == "numpy" and isinstance(result, np.ndarray) and self.recording.graph.from_output(args[0]):
            return result.view(OutputArray)
        return result

    def _concerns_no_output(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        """Tells whether a call can be passed over. A comparison may be of a copy that is known only by its values."""
        recording = self.recording
        if not recording.calls:
            return True
        tensors = leaves((args, kwargs))
        if any(recording.graph.from_output(tensor) or recording.measures.follows(tensor) for tensor in tensors):
            return False
        return name not in TORCH_COMPARISONS

    def _on_torch_comparison(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
        """Enters the comparison, and returns the result that the test is to get."""
        measures = self.recording.measures
        if isinstance(result, torch.Tensor) and measures.follows(result):
            return result  # a step in measuring an earlier comparison
        tracked = self._tracker.track(read_comparison(name, args, kwargs, result))
        if tracked.is_made_to_agree:
            return result_for_equal_sides(name, result)
        if tracked.entry and isinstance(result, torch.Tensor):
            measures.start(result, result_for_equal_sides(name, result), tracked.entry)
        return result

    def _call_custom_operator(
        self, operator: Callable[..., Any], path: tuple[str, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Calls an operator that is not torch's own: the one under test, or another."""
        __tracebackhide__ = True
        if fault := self.recording.fault:
            raise RuntimeError(say("the device is unusable after the kernel's fault ({kind})", kind=fault.name))
        if LargeCall.current.unfinished:
            raise RuntimeError(_GIVEN_UP)
        name = path[1]
        if name in self._context.torch_names:
            if LargeCall.current.is_glimpse:
                return self._glimpse(operator, args, kwargs)
            return self._call_operator(operator, path, args, kwargs)
        try:
            result = operator(*args, **kwargs)
        except RuntimeError as error:
            if is_marked_as_gap(error):
                self.recording.other_operators.append((name, error))
            raise
        # What another operator's kernel does is no part of this one's account.
        if self._device.is_traced and (launches := self._device.take_launches()):
            self.recording.companions.add(name)
            stops = [hazard for launch in launches for hazard in launch.hazards if hazard.fatal or hazard.kind.is_gap]
            if stops:
                why = say(
                    "another operator, {name}, did not run to its end ({kind})", name=name, kind=stops[0].kind.name
                )
                self.recording.gap = str(why)
                raise RuntimeError(self.recording.gap)
        return result

    def _call_operator(
        self, operator: Callable[..., Any], path: tuple[str, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Saves and makes a call of the operator under test."""
        __tracebackhide__ = True
        recording = self.recording
        arguments = leaves((args, kwargs))
        SizeLimit.check(sizes_of(arguments))
        call = RecordedCall(SavedCall.of(path, args, kwargs), [recording.graph.origin(tensor) for tensor in arguments])
        recording.calls.appendleft(call)
        recording.call_count += 1
        recording.inputs[call.saved.inputs] = None
        self._before_call()

        self._device.prepare(call.saved)
        result, launches = self._launch(operator, args, kwargs, SizeLimit.largest_allocation())
        if not self._device.is_usable:
            recording.add_launches(launches)
            recording.harmful_call = call
            raise RuntimeError(say("the kernel faulted"))

        self._find_outputs(call, leaves(result), arguments, launches)
        is_unfinished = LargeCall.current.unfinished is not None
        is_judged_in_part = is_unfinished and LargeCall.current.is_self_served
        if not (is_judged_in_part or SizeLimit.admits(sizes_of(arguments), sizes_of(leaves(result)))):
            recording.add_launches(launches)
            SizeLimit.check(sizes_of(arguments), sizes_of(leaves(result)))
        with torch.no_grad():
            if self._run.corrupt and launches:
                self._corrupt_outputs(call)
            elif not is_unfinished:
                self._try_other_schedules(call, launches)
            self._record_result(call, launches)
        return result

    def _glimpse(self, operator: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Starts a call of any size, and keeps no copy of its tensors."""
        __tracebackhide__ = True
        result, launches = self._launch(operator, args, kwargs, allocation_limit=0)
        self.recording.add_launches(launches)
        if self.recording.fault not in (None, TOO_SLOW) or not LargeCall.current.is_self_served:
            raise TooLarge(NOTHING)
        return result

    def _launch(
        self, operator: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], allocation_limit: int
    ) -> tuple[Any, list[Launch]]:
        """Returns the operator's result and its launches. Raises if we gave one up, and its stores are of no use."""
        __tracebackhide__ = True
        recording, conditions = self.recording, self._run.conditions
        self._device.configure(conditions, allocation_limit=allocation_limit)
        launches: list[Launch] = []
        with self._device.limit(conditions), self._noting_output(launches):
            try:
                result = operator(*args, **kwargs)
            except Exception as error:
                if is_marked_as_gap(error):
                    recording.gap = str(error)
                launches += self._device.take_launches()
                recording.add_launches(_up_to_a_gap(launches))
                raise
            finally:
                self._device.configure(conditions, allocation_limit=0)
            launches += self._device.take_launches()
        if any(map(_has_gap, launches)):
            is_the_last = len(_up_to_a_gap(launches)) == len(launches)
            if conditions.extent == "whole" or not is_the_last or launches[-1].needed_seconds is None:
                recording.add_launches(_up_to_a_gap(launches))
                raise RuntimeError(_GIVEN_UP)  # which spares the test its reference
            if self._run.corrupt:  # the outputs are about to be overwritten, so the rest of the launch is not missed
                launches[-1].hazards = [hazard for hazard in launches[-1].hazards if hazard.kind is not TOO_SLOW]
            else:
                LargeCall.current.leave_unfinished(launches[-1], leaves((result, args, kwargs)))
        return result, launches

    @contextlib.contextmanager
    def _noting_output(self, launches: list[Launch]) -> Iterator[None]:
        """Notes what the call in the block prints, unless an earlier call has gone wrong."""
        recording = self.recording
        is_wanted = recording.harmful_call is None and not recording.account.failed_sites
        start = _bytes_printed()
        try:
            yield
        finally:
            if is_wanted:
                recording.kernel_output = "".join(launch.log for launch in launches)
                if self._device.is_traced:  # a real kernel prints to standard output too
                    recording.host_output = range(start, _bytes_printed())

    def _find_outputs(
        self, call: RecordedCall, returned: list[torch.Tensor], arguments: list[torch.Tensor], launches: list[Launch]
    ) -> None:
        """Fills in which of the call's tensors are outputs."""
        tensors = returned + arguments
        written = {allocation for launch in launches for allocation in launch.written}
        if not self._device.is_traced:
            written |= changed_arguments(call.saved, arguments)
        positions = output_positions(tensors, len(returned), written, call.saved.mutable)
        call.outputs = {position: tensors[position] for position in positions}
        call.returned = len(returned)
        returned_addresses = {tensor.data_ptr() for tensor in returned}
        written_arguments = positions[len(returned) :]
        call.aliases = {
            position for position in written_arguments if tensors[position].data_ptr() in returned_addresses
        }

    def _corrupt_outputs(self, call: RecordedCall) -> None:
        run = self._run
        assert run.corrupt is not None
        for position, output in call.outputs.items():
            if run.corrupted:
                is_chosen = (self.recording.call_count, position) in run.corrupted
            else:
                # An argument that is also returned is spoilt once, as the latter.
                is_chosen = position not in call.aliases
            if is_chosen:
                corrupt(output, run.corrupt, run.corrupts_one)

    def _try_other_schedules(self, call: RecordedCall, launches: list[Launch]) -> None:
        """Gives the test the outputs of another legal schedule, if there is one under which they differ."""
        conditions = replace(self._run.conditions, extent="whole")
        found = self._device.explore(call.saved, call.outputs, launches, conditions)
        # Following elements is slow, and the same instructions would show the same origins again.
        instructions = frozenset(use.site.key for launch in launches for use in launch.instructions)
        for position, elements in found.from_poison.items():
            if not conditions.choice and (instructions, position) not in self._followed:
                self._followed.add((instructions, position))
                self._device.follow(call.saved, conditions, launches, position, elements, are_wrong=False)
        for position, output in call.outputs.items():
            if found.tensors and found.tensors[position].shape == output.shape:
                output.copy_(found.tensors[position])

    def _record_result(self, call: RecordedCall, launches: list[Launch]) -> None:
        recording = self.recording
        if not launches and all(math.prod(tensor.shape) for tensor in call.saved.tensors):
            recording.unlaunched[call.saved.inputs] = None
        recording.add_launches(launches)
        if any(_stores_redundantly(launch, call) for launch in launches):
            recording.is_redundant = True
        if recording.harmful_call is None and any(hazard.is_error for launch in launches for hazard in launch.hazards):
            recording.harmful_call = call
        for position, output in call.outputs.items():
            output_id = (recording.call_count, position)
            call.output_nodes[position] = recording.graph.mark_output(output, output_id)
            if len(call.outputs) > 1 and not call.aliases and output.numel():
                recording.output_names[output_id] = output_name(call.saved, call.returned, position)


def _bytes_printed() -> int:
    """Returns the size of the file that is standard output, with all that C++ has printed to it."""
    _C_LIBRARY.fflush(None)
    return os.fstat(1).st_size


def _has_gap(launch: Launch) -> bool:
    return any(hazard.kind.is_gap for hazard in launch.hazards)


def _up_to_a_gap(launches: list[Launch]) -> list[Launch]:
    """Drops the launches after one that we gave up. They ran on data that was never computed."""
    end = next((number + 1 for number, launch in enumerate(launches) if _has_gap(launch)), len(launches))
    return launches[:end]


def _stores_redundantly(launch: Launch, call: RecordedCall) -> bool:
    """Tells whether the launch's cores store the same elements, and much more than the outputs hold."""
    races = [hazard for hazard in launch.hazards if hazard.kind is CORE_RACE]
    if not any(race.facts["other_writes"] and not race.facts.get("atomic") for race in races):
        return False
    output_bytes = sum(output.nbytes for output in call.outputs.values())
    return launch.stored_bytes > _REDUNDANT_STORES * output_bytes + _BLOCK_BYTES * launch.blocks
