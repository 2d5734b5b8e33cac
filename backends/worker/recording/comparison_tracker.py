"""Turns two values that a test compares into an entry of its account, if one is the operator's output."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from ....core.silent_failures import CallStack, Ruling
from ....core.tolerance import Tolerance
from ....core.trial import TestRun
from ...runner.jobs import JobContext
from ..cases.op_graph import outputs_behind
from ..cases.tensors import as_array, dtype_name, leaves
from .account import Entry, beyond_rounding, subject_of
from .output_arrays import OutputArray
from .record import RecordedComparison, Recording, same_values


class Noticer:
    def __init__(
        self, context: JobContext, run: TestRun, recording: Recording, rulings: Mapping[CallStack, Ruling]
    ) -> None:
        self._context, self._run, self._recording, self._rulings = context, run, recording, rulings
        self._folders = (f"{context.project}/", f"{context.origin}/")

    def notice(
        self, first: Any, second: Any, tolerance: Tolerance | None, failed: bool | None
    ) -> tuple[Entry | None, bool]:
        """Takes what a `Listener` does. Returns the entry, and whether the test is to see equal sides."""
        if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
            first, second = list(first.values()), [second[key] for key in first]
        if isinstance(first, list | tuple) and isinstance(second, list | tuple) and leaves(first):
            pairs = zip(first, second, strict=False)
            agreeing = [self.notice(*pair, tolerance, failed and _misses(*pair, tolerance))[1] for pair in pairs]
            return None, any(agreeing)
        if not self._recording.calls or (sides := self._actual_then_expected(first, second)) is None:
            return None, False
        (actual, expected), site = sides, self._site()
        if self._rulings.get(site) == "wanted" and not self._run.is_inquiry:
            return None, False
        is_elementwise = actual.numel() == expected.numel()
        if not is_elementwise and failed is None:
            return None, False
        if site == self._run.agreeing or self._run.corrupt:
            return None, site == self._run.agreeing
        subject = subject_of(outputs_behind(self._recording.tape.origin(actual)), actual)
        entry = Entry(site, subject, tolerance, is_whole=failed is not None, differs=bool(failed))
        self._recording.account.entries.append(entry)
        if is_elementwise:
            self._record(entry, actual, expected, failed)
        return entry, self._run.lenient

    def _site(self) -> CallStack:
        lines, frame = [], sys._getframe()
        while frame := frame.f_back:
            name = frame.f_code.co_filename
            if name.startswith(self._folders) and "/site-packages/" not in name:
                lines.append((name.removeprefix(self._folders[0]).removeprefix(self._folders[1]), frame.f_lineno))
        return tuple(lines)

    def _record(self, entry: Entry, actual: torch.Tensor, expected: torch.Tensor, failed: bool | None) -> None:
        recording, tape, tolerance = self._recording, self._recording.tape, entry.tolerance
        call = recording.calls[0]
        matching = call.outputs_like(actual, tape.origin(actual)) if len(call.outputs) > 1 else []
        outputs = [call.outputs[position] for position in matching] or list(call.outputs.values())
        dtype = dtype_name(min(outputs, key=torch.Tensor.element_size, default=actual))
        standard = Tolerance.standard(dtype)
        if failed is None:
            got, want = as_array(actual).ravel(), as_array(expected).ravel()
            failed = bool((tolerance or standard).mismatches(got, want).any())
            has_bound = tolerance not in (None, Tolerance())
            entry.differs = failed and (has_bound or bool(beyond_rounding(dtype, want).mismatches(got, want).any()))
            if failed and tolerance is None and (np.isnan(got) & np.isfinite(want)).any():
                recording.overlooked_nan = True
        if (asked := self._context.tolerance) is not None and not self._run.is_inquiry:
            tolerance = standard if asked == "standard" else asked
            failed = _misses(actual, expected, tolerance)
            recording.missed_tolerance = tolerance if failed else recording.missed_tolerance
        for position in matching[:1]:
            if tolerance is not None or position not in call.expected:
                call.expected[position] = expected.detach().to("cpu", copy=True), tolerance
                call.expected_origins[position] = tape.origin(expected)

        origins, best = (tape.origin(actual), tape.origin(expected)), recording.comparison
        found = RecordedComparison(
            list(recording.calls), actual, expected, origins, tape.escapes, tolerance, failed, entry
        )
        recording.stated = found if tolerance else recording.stated
        if failed and not (best and best.interest == (True, True, True) and not found.replaces(best)):
            found.actual, found.expected = actual.detach().clone(), expected.detach().clone()  # the test may reuse them
        recording.settle()
        recording.pending = found

    def _actual_then_expected(self, first: Any, second: Any) -> tuple[torch.Tensor, torch.Tensor] | None:
        tape = self._recording.tape
        is_output = [tape.from_output(side) or isinstance(side, OutputArray) for side in (first, second)]
        has_array = isinstance(first, np.ndarray) or isinstance(second, np.ndarray)
        if all(is_output) or not (any(is_output) or has_array):
            return None
        sides = [_as_tensor(first), _as_tensor(second)]
        if sides[0] is None or sides[1] is None or sides[0].numel() == 0:
            return None
        if not any(is_output) and sides[0].numel() == sides[1].numel():
            # An array that was made another way is known by its values.
            outputs = [output for call in self._recording.calls for output in call.outputs.values()]
            is_output = [side is not None and any(same_values(side, output) for output in outputs) for side in sides]
        if not any(is_output):
            return None
        return (sides[0], sides[1]) if is_output[0] else (sides[1], sides[0])


def _misses(first: Any, second: Any, tolerance: Tolerance | None) -> bool:
    actual, expected = _as_tensor(first), _as_tensor(second)
    if actual is None or expected is None or actual.numel() != expected.numel():
        return True
    return bool((tolerance or Tolerance()).mismatches(as_array(actual).ravel(), as_array(expected).ravel()).any())


def _as_tensor(value: Any) -> torch.Tensor | None:
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return torch.from_numpy(np.array(value))
    return value if isinstance(value, torch.Tensor) and not value.is_complex() else None
