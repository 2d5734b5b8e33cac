"""Turns the record of a test into a case that can be replayed without the test."""

import contextlib
import pickle
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ....core.case import Case
from ....core.tolerance import STANDARD, Tolerance
from ...runner.jobs import JobContext
from ..cases.captures import to_capture
from ..cases.op_graph import Origin
from ..cases.recipes import NotReplayable, Recipe, bind_twins
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array, dtype_name, leaves
from ..numerics.repeatability import agree
from .account import beyond_rounding
from .record import RecordedCall, RecordedComparison, Recording
from .reference_recipes import compared_call, reference_recipe


def save_case(test: str, passed: bool, recording: Recording, context: JobContext, path: Path) -> Case:
    comparison = recording.comparison
    # A test that has passed was content with its subtraction, whatever our standard makes of it.
    is_content = passed and not recording.overlooked_nan
    if is_content and comparison and comparison.tolerance is None:
        comparison = recording.stated or comparison
    if comparison and not comparison.failed and recording.harmful_call not in (None, *comparison.calls):
        comparison = None
    call, actual = compared_call(comparison) if comparison else (None, None)
    call = call or recording.harmful_call or recording.calls[0]
    saved = SavedCase(call.saved, list(call.outputs), actual, returned=call.returned, aliases=call.aliases)
    saved.others = {position: entry for position, entry in call.expected.items() if position != actual}
    no_reference: str | None = "the test makes no comparison with a tensor that could be followed"
    tolerance, got = None, None
    if comparison and actual is not None:
        saved.expected, got = comparison.expected.detach().cpu(), comparison.actual
        tolerance = comparison.tolerance
        no_reference = _attach_reference(saved, call, comparison)
        _attach_other_references(saved, call, recording.tape.escapes)
    if no_reference and context.lender and _borrow_reference(saved, pickle.loads(context.lender.read_bytes())):
        no_reference = None
    reference = context.reference or (no_reference and _script_reference(saved, context))
    if reference and call.outputs:
        saved.reference, no_reference = reference, None
        if saved.expected is None:
            saved.actual, got = next(iter(call.outputs.items()))
            saved.expected = saved.expected_for(call.saved)

    wrong = False
    if saved.expected is not None and got is not None:
        arrays = as_array(got).ravel(), as_array(saved.expected).ravel()
        output = call.outputs[saved.actual] if isinstance(saved.actual, int) else next(iter(call.outputs.values()))
        stated, tolerance = tolerance, tolerance or Tolerance.standard(dtype_name(output))
        wrong = len(arrays[0]) != len(arrays[1])
        saved.judge = tolerance if stated or wrong else _stand_in_tolerance(dtype_name(output), *arrays, is_content)
        wrong = wrong or bool(saved.judge.mismatches(*arrays).any())
    path.write_bytes(pickle.dumps(saved))
    if context.captures:
        position = saved.actual if isinstance(saved.actual, int) else None
        to_capture(saved.call, position, got, saved.expected, saved.judge).write(path.with_suffix(".zip"))
    self_contained = saved.expected is not None and (wrong or call is recording.harmful_call or passed)
    numbers = tuple(dict.fromkeys(saved.reference.numbers)) if isinstance(saved.reference, Recipe) else ()
    digest = zlib.crc32(b"".join(tensor.storage.numpy().tobytes() for tensor in call.saved.tensors))
    outline = call.saved.outline
    case = Case(test, call.saved.inputs, path, tolerance, self_contained, no_reference, outline, numbers, digest)
    others = tuple(_other_output(case, part) for part in saved.parts if part is not saved) if passed else ()
    return replace(case, output=saved.actual if isinstance(saved.actual, int) else None, other_outputs=others)


def _other_output(case: Case, part: SavedCase) -> Case:
    assert isinstance(part.actual, int) and isinstance(part.reference, Recipe) and part.expected is not None
    judge = part.judge or beyond_rounding(dtype_name(part.expected), as_array(part.expected))
    path = case.saved.with_name(f"{case.saved.name}-output-{part.actual}")
    path.write_bytes(pickle.dumps(replace(part, judge=judge, others={}, other_references={})))
    numbers = tuple(dict.fromkeys(part.reference.numbers))
    return replace(case, saved=path, tolerance=judge, no_reference=None, numbers=numbers, output=part.actual)


def _borrow_reference(saved: SavedCase, lender: SavedCase) -> bool:
    try:
        expected = replace(saved, reference=lender.reference).expected_for(saved.call)
    except Exception:
        return False
    if saved.expected is None or lender.actual != saved.actual or not agree(expected, saved.expected):
        return False
    saved.reference = lender.reference
    return True


def _script_reference(saved: SavedCase, context: JobContext) -> str | None:
    """The debug script's, if it has one and that agrees with what the test expected."""
    if context.script is None or not saved.outputs:
        return None
    trial = replace(saved, reference=f"{context.script}:reference")
    try:
        again = trial.expected_for(saved.call)
        return str(trial.reference) if saved.expected is None or agree(again, saved.expected) else None
    except Exception:
        return None


def _stand_in_tolerance(dtype: str, actual: np.ndarray, expected: np.ndarray, passed: bool) -> Tolerance:
    """The test's own bound is unknown. Trials only sift, so use the loosest bound that still sees this failure."""
    if dtype not in STANDARD:
        return Tolerance()
    loose = beyond_rounding(dtype, expected)
    return loose if passed or loose.mismatches(actual, expected).any() else Tolerance.standard(dtype)


def _tried_recipe(call: RecordedCall, origin: Origin, expected: torch.Tensor, escapes: Sequence[Origin]) -> Recipe:
    inputs = leaves(call.saved.restore("cpu"))
    recipe = bind_twins(reference_recipe(call, origin, escapes), inputs)
    if not agree(recipe(inputs), expected):
        raise NotReplayable("computing it again gives other values")
    return recipe


def _attach_reference(saved: SavedCase, call: RecordedCall, comparison: RecordedComparison) -> str | None:
    """Returns why the reference cannot be replayed, if it cannot."""
    try:
        saved.reference = _tried_recipe(call, comparison.origins[1], comparison.expected, comparison.escapes)
    except Exception as error:
        return f"the reference cannot be replayed: {error}"
    return None


def _attach_other_references(saved: SavedCase, call: RecordedCall, escapes: Sequence[Origin]) -> None:
    for position, (expected, _) in saved.others.items():
        with contextlib.suppress(Exception):
            saved.other_references[position] = _tried_recipe(call, call.expected_origins[position], expected, escapes)
