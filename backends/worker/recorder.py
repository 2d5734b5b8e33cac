"""Watches a test as it runs: its calls of the operator, and what it compares their outputs with."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from ...core.tolerance import Tolerance
from ...core.trace import GAPS, Launch
from ...core.trial import TestRun
from .arrays import OutputArray
from .calls import SavedCall, as_array, changed_arguments, dtype_name, leaves, output_positions
from .comparisons import TORCH_FUNCTIONS, notice_torch_function
from .cost import Cost
from .device import Device
from .jobs import GAP_MARKERS, Context
from .tape import Node, Origin, Tape, reaches, watched_call

_RECENT_CALLS = 4
_REDUNDANT, _BLOCK = 1.5, 32
_TORCH_NAMESPACES = ("aten", "prim", "prims", "profiler")


@dataclass(eq=False)
class RecordedCall:
    saved: SavedCall
    origins: list[Origin]  # of the tensor arguments
    outputs: dict[int, torch.Tensor] = field(default_factory=dict)  # by position, as in SavedCall.invoke
    output_nodes: dict[int, Node] = field(default_factory=dict)
    returned: int = 0
    aliases: set[int] = field(default_factory=set)  # arguments that are also returned
    # If it has several outputs: by position, what each was compared with.
    expected: dict[int, tuple[torch.Tensor, Tolerance | None]] = field(default_factory=dict)

    def outputs_like(self, values: torch.Tensor, origin: Origin) -> list[int]:
        """Two outputs may hold the same, such as garbage. The one that the values came from goes first."""
        alike = [position for position, output in self.outputs.items() if same_values(output, values)]
        return sorted(alike, key=lambda position: not reaches(origin, {id(self.output_nodes.get(position)): None}))


@dataclass
class RecordedComparison:
    calls: list[RecordedCall]  # the recent ones, latest first
    actual: torch.Tensor
    expected: torch.Tensor
    origins: tuple[Origin, Origin]
    escapes: list[Origin]
    tolerance: Tolerance | None
    failed: bool

    @property
    def interest(self) -> tuple[bool, bool]:
        """A failed comparison beats a passed one, and a stated tolerance a bare subtraction."""
        return self.failed, self.tolerance is not None


@dataclass
class Recording:
    tape: Tape = field(default_factory=Tape)
    calls: deque[RecordedCall] = field(default_factory=lambda: deque(maxlen=_RECENT_CALLS))
    harmful_call: RecordedCall | None = None
    comparison: RecordedComparison | None = None
    stated: RecordedComparison | None = None  # the last that came with a tolerance
    inputs: dict[Any, None] = field(default_factory=dict)  # an ordered set
    unlaunched: dict[Any, None] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)
    launch_count: int = 0
    blocks: int = 0
    loops: bool = False
    seen: set[object] = field(default_factory=set)
    overlooked_nan: bool = False
    is_redundant: bool = False
    gap: str = ""  # something of ours was missing
    other_operator: str = ""

    @property
    def compares_an_output(self) -> bool:
        """Element for element, and within a stated tolerance."""
        stated = self.stated
        return stated is not None and any(call.outputs_like(stated.actual, stated.origins[0]) for call in stated.calls)

    @property
    def fault(self) -> str:
        return next((hazard.kind for launch in self.launches for hazard in launch.hazards if hazard.fatal), "")

    def add_launches(self, launches: list[Launch]) -> None:
        self.launch_count += len(launches)
        for launch in launches:
            self.blocks, self.loops = max(self.blocks, launch.blocks), self.loops or launch.loops
            shown = {hazard.identity for hazard in launch.hazards} | {use.site.key for use in launch.instructions}
            if not shown <= self.seen:
                self.seen |= shown
                self.launches.append(launch)


def same_values(first: torch.Tensor, second: torch.Tensor) -> bool:
    if first.numel() != second.numel():
        return False
    a, b = as_array(first).ravel(), as_array(second).ravel()
    return not any(Tolerance().mismatches(a[:size], b[:size]).any() for size in (64, len(a)))


class Recorder(TorchFunctionMode):
    def __init__(self, device: Device, context: Context, run: TestRun, before_call: Callable[[], None]) -> None:
        super().__init__()
        self._before_call = before_call
        self._device, self._context, self._run = device, context, run
        self.recording = Recording()
        self._followed: set[tuple[frozenset[int], int]] = set()
        OutputArray.listener = self.notice_comparison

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
        if name in TORCH_FUNCTIONS:
            notice_torch_function(name, args, kwargs, result, self.notice_comparison)
            if (
                self._run.lenient
                and isinstance(result, bool)
                and name in ("allclose", "equal")
                and any(map(self.recording.tape.from_output, args))
            ):
                return True
        self.recording.tape.record(func, args, kwargs, result, is_random)
        if name == "numpy" and isinstance(result, np.ndarray) and self.recording.tape.from_output(args[0]):
            return result.view(OutputArray)
        return result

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
                    recording.other_operator = path[1]
                raise

        arguments = leaves((args, kwargs))
        Cost.refuse_if_too_large([(tensor.shape, tensor.dtype) for tensor in arguments])
        call = RecordedCall(SavedCall.of(path, args, kwargs), [recording.tape.origin(tensor) for tensor in arguments])
        recording.calls.appendleft(call)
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
        recording = self.recording
        if self._run.corrupt and launches:
            for output in call.outputs.values():
                _corrupt(output, self._run.corrupt, self._run.corrupts_one)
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
        call.output_nodes = {position: recording.tape.mark_output(output) for position, output in call.outputs.items()}

    def _explore(self, call: RecordedCall, launches: list[Launch]) -> None:
        conditions = self._run.conditions
        found = self._device.explore(call.saved, call.outputs, launches, conditions)
        # Following elements is slow, and the same instructions would show the same origins again.
        sites = frozenset(use.site.key for launch in launches for use in launch.instructions)
        for position, elements in found.from_dirt.items():
            if not conditions.choice and (sites, position) not in self._followed:
                self._followed.add((sites, position))
                self._device.follow(call.saved, conditions, launches, position, elements, are_wrong=False)
        for position, output in call.outputs.items():
            if found.tensors and found.tensors[position].shape == output.shape:
                output.copy_(found.tensors[position])

    def notice_comparison(self, first: Any, second: Any, tolerance: Tolerance | None, failed: bool | None) -> None:
        with torch._C.DisableTorchFunction():
            self._notice(first, second, tolerance, failed)

    def _notice(self, first: Any, second: Any, tolerance: Tolerance | None, failed: bool | None) -> None:
        recording, tape = self.recording, self.recording.tape
        if isinstance(first, list | tuple) and isinstance(second, list | tuple) and leaves(first):
            for pair in zip(first, second, strict=False):
                self._notice(*pair, tolerance, None)
            return
        best = recording.comparison
        is_settled = best is not None and best.interest == (True, True)
        if self._run.corrupt or not recording.calls or (is_settled and not self._run.lenient):
            return
        sides = self._actual_then_expected(first, second)
        if sides is None:
            return
        (actual, expected), call = sides, recording.calls[0]
        matching = call.outputs_like(actual, tape.origin(actual)) if len(call.outputs) > 1 else []
        outputs = [call.outputs[position] for position in matching] or list(call.outputs.values())
        standard = Tolerance.standard(dtype_name(min(outputs, key=torch.Tensor.element_size, default=actual)))
        if (asked := self._context.tolerance) is not None:
            tolerance, failed = standard if asked == "standard" else asked, None
        for position in matching[:1]:
            if tolerance is not None or position not in call.expected:
                call.expected[position] = expected.detach().to("cpu", copy=True), tolerance
        if failed is None:
            got, want = as_array(actual).ravel(), as_array(expected).ravel()
            failed = bool((tolerance or standard).mismatches(got, want).any())
            if failed and tolerance is None and (np.isnan(got) & np.isfinite(want)).any():
                recording.overlooked_nan = True
        origins = tape.origin(actual), tape.origin(expected)
        found = RecordedComparison(list(recording.calls), actual, expected, origins, tape.escapes, tolerance, failed)
        recording.stated = found if tolerance else recording.stated
        if best is None or found.interest > best.interest or (found.interest == best.interest and not failed):
            if failed:  # the test may go on to reuse them
                found.actual, found.expected = actual.detach().clone(), expected.detach().clone()
            recording.comparison = found

    def _actual_then_expected(self, first: Any, second: Any) -> tuple[torch.Tensor, torch.Tensor] | None:
        tape = self.recording.tape
        sides = [_as_tensor(first), _as_tensor(second)]
        if sides[0] is None or sides[1] is None or sides[0].numel() != sides[1].numel() or sides[0].numel() == 0:
            return None
        is_output = [tape.from_output(side) or isinstance(side, OutputArray) for side in (first, second)]
        if not any(is_output) and (isinstance(first, np.ndarray) or isinstance(second, np.ndarray)):
            # An array that was made another way is known by its values.
            outputs = [output for call in self.recording.calls for output in call.outputs.values()]
            is_output = [side is not None and any(same_values(side, output) for output in outputs) for side in sides]
            is_output[1] &= not is_output[0]
        if is_output[0] == is_output[1]:
            return None
        return (sides[0], sides[1]) if is_output[0] else (sides[1], sides[0])


def _as_tensor(value: Any) -> torch.Tensor | None:
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return torch.from_numpy(np.array(value))
    return value if isinstance(value, torch.Tensor) and not value.is_complex() else None


def _corrupt(output: torch.Tensor, how: str, only_one: bool) -> None:
    """Garbage is finite, so that a test which only looks for NaN is seen to check nothing."""
    values = output.detach().cpu()
    if values.is_floating_point() and how == "nan":
        values = torch.full_like(values, float("nan"))
    elif values.is_floating_point():
        wide = values.double().nan_to_num(0, 0, 0)
        pattern = 1 + torch.arange(wide.numel()).reshape(wide.shape) % 7
        limit = torch.finfo(values.dtype).max
        values = (-2 * wide - 100 * pattern * torch.where(wide < 0, -1, 1)).clamp(-limit, limit).to(values.dtype)
    else:
        # torch cannot invert its wider unsigned types.
        values = torch.from_numpy(np.asarray(~values.numpy()))
    if only_one and values.numel():
        wrong, values, at = values.flatten(), output.detach().cpu().flatten().clone(), values.numel() // 2
        values[at] = wrong[at]
    output.detach().copy_(values.reshape(output.shape))
