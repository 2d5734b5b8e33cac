"""Turns the record of a test into a case that can be replayed without the test."""

import contextlib
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from ....core.case import Case
from ....core.messages import Message, say
from ....core.tolerance import Tolerance
from ...runner.jobs import JobContext
from ..cases.captures import to_capture
from ..cases.op_graph import Origin
from ..cases.recipes import NotReplayable, Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array, dtype_name
from ..numerics.repeatability import agree
from ..numerics.tolerances import beyond_rounding, sifting_tolerance
from .record import RecordedCall, RecordedComparison, Recording
from .reference_recipes import checked_reference, compared_call, fixed_reference


def save_case(test: str, passed: bool, recording: Recording, context: JobContext, path: Path) -> Case:
    """Saves the call that is most worth debugging, with what the test expected of it, and describes it."""
    # A test that has passed was content with its subtraction, whatever our standard makes of it.
    is_content = passed and not recording.overlooked_nan
    comparison = _chosen_comparison(recording, is_content)
    call, compared = compared_call(comparison) if comparison else (None, None)
    call = call or recording.harmful_call or recording.calls[0]
    saved = SavedCase(call.saved, list(call.outputs), compared, returned=call.returned, aliases=call.aliases)
    saved.others = {position: entry for position, entry in call.expected.items() if position != compared}

    no_reference: Message | None = say("the test makes no comparison with a tensor that could be followed")
    actual, tolerance = None, None
    if comparison and compared is not None:
        actual, tolerance = comparison.actual, comparison.tolerance
        saved.expected = comparison.expected.detach().cpu()
        no_reference = _attach_recorded_reference(saved, call, comparison)
        _attach_other_references(saved, call, recording.graph.escapes)
    if no_reference is not None and context.lender and _borrow_reference(saved, SavedCase.read(context.lender)):
        no_reference = None
    function = context.reference
    if not function and no_reference is not None:
        function = _script_reference(saved, context)
    if function and call.outputs:
        saved.reference, no_reference = function, None
        if saved.expected is None:
            saved.actual, actual = next(iter(call.outputs.items()))
            saved.expected = saved.expected_for(call.saved)
    if no_reference is not None and comparison and comparison.failed and compared is not None:
        with contextlib.suppress(Exception):
            saved.fixed_reference = fixed_reference(comparison)

    is_wrong = False
    if saved.expected is not None and actual is not None:
        dtype = dtype_name(call.outputs[saved.main_position])
        saved.judge, is_wrong = _judged(actual, saved.expected, dtype, tolerance, is_content)
        tolerance = tolerance or Tolerance.standard(dtype)
    saved.write(path)
    if context.captures:
        to_capture(saved.call, saved.position, actual, saved.expected, saved.judge).write(path.with_suffix(".zip"))

    case = Case(
        test=test,
        inputs=call.saved.inputs,
        saved=path,
        tolerance=tolerance,
        self_contained=saved.expected is not None and (is_wrong or call is recording.harmful_call or passed),
        no_reference=no_reference,
        arguments=call.saved.outline,
        numbers=_numbers_of(saved),
        digest=zlib.crc32(b"".join(tensor.storage.numpy().tobytes() for tensor in call.saved.tensors)),
        output=saved.position,
    )
    if not passed:
        return case
    return replace(case, other_outputs=tuple(_save_part(case, part) for part in saved.parts if part is not saved))


def _chosen_comparison(recording: Recording, is_content: bool) -> RecordedComparison | None:
    """Returns the comparison that the case is to be about, or None if it is about a call with a hazard."""
    comparison = recording.comparison
    if comparison is None:
        return None
    if is_content and comparison.tolerance is None:
        comparison = recording.last_with_tolerance or comparison
    harmful = recording.harmful_call
    if not comparison.failed and harmful is not None and harmful not in comparison.calls:
        return None
    return comparison


def _judged(
    actual: torch.Tensor, expected: torch.Tensor, dtype: str, stated: Tolerance | None, is_content: bool
) -> tuple[Tolerance, bool]:
    """Returns the tolerance that trials are to be held to, and whether the test's own output misses it."""
    got, want = as_array(actual).ravel(), as_array(expected).ravel()
    if len(got) != len(want):
        return stated or Tolerance.standard(dtype), True
    tolerance = stated or sifting_tolerance(dtype, got, want, has_passed=is_content)
    return tolerance, bool(tolerance.mismatches(got, want).any())


def _numbers_of(saved: SavedCase) -> tuple[float, ...]:
    if not isinstance(saved.reference, Recipe):
        return ()
    return tuple(dict.fromkeys(saved.reference.numbers))


def _save_part(case: Case, part: SavedCase) -> Case:
    """Saves a case of its own for another output of the same call."""
    assert part.expected is not None
    tolerance = part.judge or beyond_rounding(dtype_name(part.expected), as_array(part.expected))
    path = case.saved.with_name(f"{case.saved.name}-output-{part.position}")
    replace(part, judge=tolerance, others={}, other_references={}).write(path)
    numbers = _numbers_of(part)
    return replace(case, saved=path, tolerance=tolerance, no_reference=None, numbers=numbers, output=part.position)


def _attach_recorded_reference(saved: SavedCase, call: RecordedCall, comparison: RecordedComparison) -> Message | None:
    """Gives the case the test's own reference. Returns why that cannot be replayed, if it cannot."""
    try:
        saved.reference = checked_reference(call, comparison.expected_origin, comparison.expected, comparison.escapes)
    except Exception as error:
        cause = error.message if isinstance(error, NotReplayable) else str(error)
        return say("the reference cannot be replayed: {cause}", cause=cause)
    return None


def _attach_other_references(saved: SavedCase, call: RecordedCall, escapes: Sequence[Origin]) -> None:
    for position, (expected, _) in saved.others.items():
        with contextlib.suppress(Exception):
            origin = call.expected_origins[position]
            saved.other_references[position] = checked_reference(call, origin, expected, escapes)


def _borrow_reference(saved: SavedCase, lender: SavedCase) -> bool:
    """Gives the case another test's reference, if that gives what this test expected. Returns whether it did."""
    try:
        expected = replace(saved, reference=lender.reference).expected_for(saved.call)
    except Exception:
        return False
    if saved.expected is None or lender.actual != saved.actual or not agree(expected, saved.expected):
        return False
    saved.reference = lender.reference
    return True


def _script_reference(saved: SavedCase, context: JobContext) -> str | None:
    """Names the reference in the operator's debug script, if there is one and it gives what the test expected."""
    if context.script is None or not saved.outputs:
        return None
    function = f"{context.script}:reference"
    try:
        again = replace(saved, reference=function).expected_for(saved.call)
        return function if saved.expected is None or agree(again, saved.expected) else None
    except Exception:
        return None
