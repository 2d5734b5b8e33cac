"""The job that runs trials of a saved case."""

import pickle
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from ....core.case import InputChange
from ....core.tolerance import RELATIVE_FLOOR, Tolerance
from ....core.trace import GAPS, Launch
from ....core.trial import Compared, Outcome, Trial
from ...runner.jobs import Job
from ..cases.calls import SavedCall
from ..cases.recipes import Apply, Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array, dtype_name, leaves, placement_of
from ..device import Device, open_device
from .changed_inputs import changed_call
from .proof_inputs import holds_sizes, room_for_outputs, unread_inputs, varied
from .rounding import Expectation

_WITNESSES = 256
_LARGE = 1 << 18  # elements


@dataclass
class _Prepared:
    case: SavedCase  # with the numbers that follow the trial's inputs
    call: SavedCall
    expected: np.ndarray | None
    expectation: Expectation | None  # for trials that are held to rounding
    # Elements that earlier candidates got wrong. Most candidates get them wrong too, which is quick to see.
    witnesses: np.ndarray | None = None


def run(job: Job, send: Callable[[object], None]) -> None:
    assert job.case is not None
    torch.set_num_threads(1)
    device = open_device(job)
    case: SavedCase = pickle.loads(job.case.read_bytes())
    prepared: dict[tuple[InputChange, bool], _Prepared] = {}
    outcome = None
    for trial in job.trials:
        started, key = time.process_time(), (trial.inputs, trial.held_to == "nothing")
        try:
            if key not in prepared:
                if trial.inputs.variation:
                    prepared.clear()  # a proof has a hundred, and comes back to none
                prepared[key] = _prepare(case, trial)
        except Exception as error:
            send(Outcome("invalid", _first_line(error)))
            continue
        for _ in range(1 if trial.conditions.schedule else device.repeats):
            with device.limit(trial.conditions):
                outcome = _run_trial(device, prepared[key], trial)
            if not outcome.passed:
                break
        assert outcome is not None
        outcome.is_guessed = bool(trial.inputs.variation and holds_sizes(case, trial.inputs.variation))
        outcome.seconds = time.process_time() - started
        if trial.conditions.choice and not trial.detail and not outcome.passed:
            outcome.launches = []
        elif trial.held_to == "test":  # a proof names no lines
            device.symbolize(outcome.launches)
        send(outcome)
        if not device.is_usable:
            return  # the remaining trials get a new process


def _prepare(case: SavedCase, trial: Trial) -> _Prepared:
    call, expected = case.call, case.expected
    if trial.inputs.variation:
        case, call = varied(case, trial.inputs.variation, is_compared=trial.held_to != "nothing")
    elif trial.inputs:
        call = changed_call(case, trial.inputs)
    if trial.inputs and trial.held_to != "nothing":
        expected = case.expected_for(call)
    if expected is None or trial.held_to == "nothing":
        return _Prepared(case, call, None, None)
    return _Prepared(case, call, as_array(expected), Expectation(case, call, expected))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _run_trial(device: Device, prepared: _Prepared, trial: Trial) -> Outcome:
    case = prepared.case
    # A candidate edit may ask for absurd amounts of memory.
    input_bytes = sum(tensor.storage.numel() for tensor in prepared.call.tensors)
    device.configure(trial.conditions, trial.detail, 64 * input_bytes + (256 << 20) if trial.conditions.choice else 0)
    device.prepare(prepared.call)
    try:
        tensors = prepared.call.invoke()
    except Exception as error:
        refused = bool(trial.inputs) or trial.conditions.cores is not None
        launches = device.take_launches()
        is_refusal = refused and not any(launch.blocks or launch.hazards for launch in launches)
        return Outcome(
            "invalid" if is_refusal else "fail",
            _first_line(error),
            error_text=_first_line(error),
            launches=launches,
            is_refusal=is_refusal,
        )
    launches = device.take_launches()
    if not device.is_usable:
        return Outcome("fail", launches=launches)
    outputs = {position: tensors[position] for position in case.outputs}
    # Taken before another schedule's tensors, which lie elsewhere, can replace these.
    placement = placement_of(outputs[case.actual]) if isinstance(case.actual, int) else None

    gaps = [hazard.kind for launch in launches for hazard in launch.hazards if hazard.kind in GAPS]
    if gaps and trial.held_to != "test":
        return Outcome("invalid", "the emulator cannot run it, or not in time", launches=launches)

    def judged(results: list[torch.Tensor]) -> Outcome:
        outcome = _judge(case, prepared, trial, results)
        if trial.held_to == "rounding" and prepared.expectation and outcome.mismatches is not None:
            outcome.departure = prepared.expectation.departure(results, launches)
            outcome.status = "pass" if outcome.departure <= trial.slack else "fail"
        return outcome

    outcome = judged(tensors)
    if outcome.departure > trial.slack and _may_be_half_rounding(launches):
        # The emulator can tell for certain: it keeps every half-precision result in float32.
        device.configure(replace(trial.conditions, keep_float32=True))
        is_rounding = judged(prepared.call.invoke()).passed
        device.take_launches()
        device.configure(trial.conditions, trial.detail)
        if is_rounding:
            outcome.status, outcome.departure = "pass", 0.0
    if outcome.passed or trial.detail:
        found = device.explore(prepared.call, outputs, launches, trial.conditions)
        if found.tensors:
            outcome = judged(found.tensors)
        if found.from_poison and trial.held_to == "nothing":
            outcome.status = "fail"
    outcome.launches, outcome.placement = launches, placement
    if any(hazard.is_error for hazard in outcome.hazards):
        outcome.status, outcome.is_hazardous = "fail", True
    if trial.detail:
        outcome.parameters = prepared.call.parameter_names
        outcome.written, outcome.unread = room_for_outputs(case), unread_inputs(case)
        arguments = zip(prepared.call.names, leaves(prepared.call.restore("cpu")), strict=True)
        outcome.inputs = {name: as_array(tensor).ravel() for name, tensor in arguments}
    if trial.window and isinstance(case.reference, Recipe) and prepared.expected is not None:
        outcome.intermediates = _intermediates(case.reference, prepared.call, prepared.expected.size, trial.window)
    if outputs and not any(hazard.fatal for hazard in outcome.hazards):
        _trace_back(device, case, prepared.call, trial, outcome, outputs)
    return outcome


def _may_be_half_rounding(launches: list[Launch]) -> bool:
    if any(hazard.fatal for launch in launches for hazard in launch.hazards):
        return False
    return any(use.pipe == "V" and use.dtype == "float16" for launch in launches for use in launch.instructions)


def _intermediates(reference: Recipe, call: SavedCall, elements: int, window: range) -> list[tuple[str, np.ndarray]]:
    """Those with a value for each element of the output."""
    values = zip(reference.steps, reference.values(leaves(call.restore("cpu"))), strict=True)
    return [
        (step.name, as_array(value.flatten()[window.start : window.stop]).astype(np.float64))
        for step, value in values
        if isinstance(step, Apply) and step.computes and value.numel() == elements
    ]


def _trace_back(
    device: Device, case: SavedCase, call: SavedCall, trial: Trial, outcome: Outcome, outputs: dict[int, torch.Tensor]
) -> None:
    position = case.actual if isinstance(case.actual, int) else case.outputs[0]
    if trial.element is not None and trial.element < outputs[position].numel():
        launches = [replace(launch, hazards=[]) for launch in outcome.launches]
        chosen = np.array([trial.element])
        outcome.element_lineage = device.follow(call, trial.conditions, launches, position, chosen, are_wrong=False)
    # What a race spoils is right in program order, which is the only order that is followed.
    if not trial.follow or outcome.passed or any(hazard.is_race and hazard.is_error for hazard in outcome.hazards):
        return
    if outcome.actual is None or outcome.expected is None or case.judge is None:
        return
    wrong = case.judge.mismatches(outcome.actual.ravel(), outcome.expected.ravel())
    if not isinstance(case.actual, int):
        # The test compares something computed from the outputs, so only NaN and Inf can be found again in them.
        shows_them = not np.isfinite(outcome.actual.ravel()[wrong]).all()
        wrong = ~np.isfinite(as_array(outputs[position]).ravel()) & shows_them
    if wrong.any():
        elements = np.flatnonzero(wrong)
        outcome.lineage = device.follow(call, trial.conditions, outcome.launches, position, elements, are_wrong=True)


def _judge(case: SavedCase, prepared: _Prepared, trial: Trial, tensors: list[torch.Tensor]) -> Outcome:
    if case.actual is None or case.judge is None or prepared.expected is None:
        return Outcome("pass", digest=_digest([as_array(tensors[position]) for position in case.outputs]))
    try:
        compared = case.actual(tensors) if isinstance(case.actual, Recipe) else tensors[case.actual]
    except Exception as error:
        return Outcome("invalid" if trial.inputs else "fail", _first_line(error))
    if compared.numel() != prepared.expected.size:
        reason = f"the output has {compared.numel()} elements and the reference {prepared.expected.size}"
        return Outcome("invalid" if trial.inputs else "fail", reason)

    actual = as_array(compared).reshape(prepared.expected.shape)
    got, want, witnesses = actual.ravel(), prepared.expected.ravel(), prepared.witnesses
    is_search = trial.conditions.choice and not trial.detail and trial.held_to == "test"
    sifting = is_search and case.judge.mean_rtol is None and len(got) > _LARGE
    if sifting and witnesses is not None and case.judge.mismatches(got[witnesses], want[witnesses]).any():
        return Outcome("fail")
    wrong = np.flatnonzero(case.judge.mismatches(got, want))
    if len(wrong):
        prepared.witnesses = wrong[:: max(1, len(wrong) // _WITNESSES)]
    outcome = Outcome("fail" if len(wrong) else "pass", mismatches=len(wrong), digest=_digest([got]))
    outcome.non_finite = len(wrong) - int(np.isfinite(got[wrong]).sum())
    if trial.conditions.keep_float32 or trial.detail:
        with np.errstate(invalid="ignore"):
            relative = np.abs(got.astype(np.float64) - want) / (np.abs(want.astype(np.float64)) + RELATIVE_FLOOR)
        outcome.error = float(np.minimum(np.nan_to_num(relative, nan=1.0), 1).mean()) if len(want) else 0.0
    if trial.detail:
        outcome.actual, outcome.expected = actual, prepared.expected
        outcome.dtype = dtype_name(tensors[case.actual if isinstance(case.actual, int) else case.outputs[0]])
        _describe_outputs(case, tensors, outcome, has_changed=bool(trial.inputs))
    return outcome


def _describe_outputs(case: SavedCase, tensors: list[torch.Tensor], outcome: Outcome, has_changed: bool) -> None:
    assert case.expected is not None
    outcome.expected_dtype = dtype_name(case.expected)
    if isinstance(case.actual, int):
        outcome.name, outcome.position = case.name(case.actual), case.actual
    if has_changed or not isinstance(case.actual, int):
        return
    for position in (at for at in case.outputs if at != case.actual and at not in case.aliases):
        name, output = case.name(position), tensors[position]
        if position not in case.others:
            outcome.uncompared.append(name)
            continue
        (expected, tolerance), dtype = case.others[position], dtype_name(output)
        arrays = as_array(output), as_array(expected).reshape(output.shape)
        outcome.others.append(
            Compared(name, *arrays, dtype, dtype_name(expected), tolerance or Tolerance.standard(dtype))
        )


def _digest(arrays: list[np.ndarray]) -> int:
    return zlib.crc32(b"".join(array.tobytes() for array in arrays))
