"""Turns two values that a test compares into an entry of its account, if one is the operator's output."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from ....core.silent_failures import CallStack, Ruling
from ....core.statistics import ComparedOutput
from ....core.tolerance import Tolerance
from ....core.trial import TestRun
from ...runner.jobs import JobContext
from ..cases.calls import output_name
from ..cases.op_graph import outputs_behind
from ..cases.tensors import as_array, dtype_name, leaves
from ..numerics.tolerances import beyond_rounding
from .account import AccountEntry, ComparedValues
from .comparisons import OutputArray, SeenComparison
from .error_figures import error_figures
from .record import RecordedComparison, Recording, same_values


class Tracked(NamedTuple):
    """What became of a comparison."""

    entry: AccountEntry | None = None
    is_made_to_agree: bool = False  # the test is to get the result that equal sides would give


class ComparisonTracker:
    """Enters the comparisons of one test in its recording."""

    def __init__(
        self, context: JobContext, run: TestRun, recording: Recording, rulings: Mapping[CallStack, Ruling]
    ) -> None:
        self._context = context
        self._run = run
        self._recording = recording
        self._rulings = rulings
        self._user_folders = (f"{context.project}/", f"{context.origin}/")

    def track(self, seen: SeenComparison) -> Tracked:
        """Enters a comparison, unless it says nothing about the operator."""
        if (pairs := _paired_items(seen.first, seen.second)) is not None:
            return self._track_each(pairs, seen)
        if not self._recording.calls:
            return Tracked()
        sides = self._actual_and_expected(seen.first, seen.second)
        if sides is None:
            return Tracked()
        actual, expected = sides
        site = self._call_stack()
        if self._rulings.get(site) == "wanted" and not self._run.is_inquiry:
            return Tracked()
        # A subtraction that broadcasts is the test's own arithmetic. A verdict on two sizes still counts.
        is_elementwise = actual.numel() == expected.numel()
        if not is_elementwise and seen.failed is None:
            return Tracked()
        if site == self._run.agreeing:
            return Tracked(is_made_to_agree=True)
        if self._run.corrupt:
            return Tracked()

        values = ComparedValues.of(outputs_behind(self._recording.graph.origin(actual)), actual)
        entry = AccountEntry(
            site, values, seen.tolerance, has_verdict=seen.failed is not None, differs=bool(seen.failed)
        )
        self._recording.account.entries.append(entry)
        if is_elementwise:
            self._record(entry, actual, expected)
        return Tracked(entry, is_made_to_agree=self._run.lenient)

    def _track_each(self, pairs: list[tuple[Any, Any]], whole: SeenComparison) -> Tracked:
        """Enters the items of two containers one by one. A failure of the whole is put down to those that differ."""
        is_made_to_agree = False
        for first, second in pairs:
            failed = _misses(first, second, whole.tolerance) if whole.failed else whole.failed
            is_made_to_agree |= self.track(SeenComparison(first, second, whole.tolerance, failed)).is_made_to_agree
        return Tracked(is_made_to_agree=is_made_to_agree)

    def _actual_and_expected(self, first: Any, second: Any) -> tuple[torch.Tensor, torch.Tensor] | None:
        """Returns the two sides with the operator's first, or None if that is not just one of them."""
        first_is_ours, second_is_ours = self._is_from_output(first), self._is_from_output(second)
        has_array = isinstance(first, np.ndarray) or isinstance(second, np.ndarray)
        if first_is_ours and second_is_ours:
            return None
        if not (first_is_ours or second_is_ours or has_array):
            return None
        first, second = _as_tensor(first), _as_tensor(second)
        if first is None or second is None or first.numel() == 0:
            return None
        if not (first_is_ours or second_is_ours) and first.numel() == second.numel():
            # An array that was made from an output in some way that was not seen is known by its values.
            first_is_ours, second_is_ours = self._equals_an_output(first), self._equals_an_output(second)
        if first_is_ours:
            return first, second
        if second_is_ours:
            return second, first
        return None

    def _is_from_output(self, value: Any) -> bool:
        return self._recording.graph.from_output(value) or isinstance(value, OutputArray)

    def _equals_an_output(self, values: torch.Tensor) -> bool:
        return any(same_values(values, output) for call in self._recording.calls for output in call.outputs.values())

    def _call_stack(self) -> CallStack:
        """Returns the lines of the user's code that are now running."""
        copy, origin = self._user_folders
        lines = []
        frame = sys._getframe()
        while frame := frame.f_back:
            file = frame.f_code.co_filename
            if file.startswith(self._user_folders) and "/site-packages/" not in file:
                lines.append((file.removeprefix(copy).removeprefix(origin), frame.f_lineno))
        return tuple(lines)

    def _record(self, entry: AccountEntry, actual: torch.Tensor, expected: torch.Tensor) -> None:
        """Judges a comparison of two tensors of one size, and keeps it as a candidate for debugging."""
        recording, graph = self._recording, self._recording.graph
        call = recording.calls[0]
        matching = call.outputs_like(actual, graph.origin(actual)) if len(call.outputs) > 1 else []
        # The test may have widened the output, whose own type sets the standard. If in doubt, the coarsest does.
        outputs = [call.outputs[position] for position in matching] or list(call.outputs.values())
        dtype = dtype_name(min(outputs, key=torch.Tensor.element_size, default=actual))

        tolerance = entry.tolerance
        failed = entry.differs if entry.has_verdict else self._judge_without_verdict(entry, actual, expected, dtype)
        if (asked := self._context.tolerance) is not None and not self._run.is_inquiry:
            tolerance = asked if isinstance(asked, Tolerance) else Tolerance.standard(dtype)
            failed = _misses(actual, expected, tolerance)
            if failed:
                recording.missed_tolerance = tolerance
        if matching and (tolerance is not None or matching[0] not in call.expected):
            call.expected[matching[0]] = expected.detach().to("cpu", copy=True), tolerance
            call.expected_origins[matching[0]] = graph.origin(expected)

        if self._run.is_for_the_verdict:
            name = output_name(call.saved, call.returned, matching[0]) if matching else None
            got, want = as_array(actual).ravel(), as_array(expected).ravel()
            is_wrong = failed and (entry.differs or asked is not None)
            wrong = int((tolerance or beyond_rounding(dtype, want)).mismatches(got, want).sum()) if is_wrong else 0
            errors = error_figures(got, want)
            recording.add_output(ComparedOutput(name, call.saved.inputs, dtype, len(got), wrong, errors))

        self._keep(
            RecordedComparison(
                calls=list(recording.calls),
                actual=actual,
                expected=expected,
                actual_origin=graph.origin(actual),
                expected_origin=graph.origin(expected),
                escapes=graph.escapes,
                tolerance=tolerance,
                failed=failed,
                entry=entry,
            )
        )

    def _judge_without_verdict(
        self, entry: AccountEntry, actual: torch.Tensor, expected: torch.Tensor, dtype: str
    ) -> bool:
        """Sets `entry.differs`. Returns whether the sides miss the entry's tolerance, or else the vendor's standard."""
        got, want = as_array(actual).ravel(), as_array(expected).ravel()
        if not (entry.tolerance or Tolerance.standard(dtype)).mismatches(got, want).any():
            return False
        # A subtraction or a test of equality states no bound, so what rounding explains is not held against it.
        states_a_bound = entry.tolerance not in (None, Tolerance())
        entry.differs = states_a_bound or bool(beyond_rounding(dtype, want).mismatches(got, want).any())
        if entry.tolerance is None and (np.isnan(got) & np.isfinite(want)).any():
            self._recording.overlooked_nan = True
        return True

    def _keep(self, comparison: RecordedComparison) -> None:
        recording = self._recording
        if comparison.tolerance is not None:
            recording.last_with_tolerance = comparison
        best = recording.comparison
        is_outranked = best is not None and all(best.relevance) and not comparison.replaces(best)
        if comparison.failed and not is_outranked:
            # It may be debugged, and the test may write to these tensors again.
            comparison.actual = comparison.actual.detach().clone()
            comparison.expected = comparison.expected.detach().clone()
        recording.settle()
        recording.pending = comparison


def _paired_items(first: Any, second: Any) -> list[tuple[Any, Any]] | None:
    """Pairs the items of two containers of tensors. Returns None for anything else."""
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, list | tuple) and isinstance(second, list | tuple) and leaves(first):
        return list(zip(first, second, strict=False))
    return None


def _misses(first: Any, second: Any, tolerance: Tolerance | None) -> bool:
    """Tells whether two values are further apart than the tolerance, or cannot be compared."""
    actual, expected = _as_tensor(first), _as_tensor(second)
    if actual is None or expected is None or actual.numel() != expected.numel():
        return True
    return bool((tolerance or Tolerance()).mismatches(as_array(actual).ravel(), as_array(expected).ravel()).any())


def _as_tensor(value: Any) -> torch.Tensor | None:
    """Returns a tensor or an array of plain numbers as a tensor, and None for anything else."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return torch.from_numpy(np.array(value))
    if isinstance(value, torch.Tensor) and not value.is_complex():
        return value
    return None
