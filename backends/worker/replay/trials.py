"""The job that runs trials of a saved case."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from ....core.case import InputChange
from ....core.inspection import Inspect
from ....core.messages import say
from ....core.pipes import Pipe
from ....core.trace import Launch
from ....core.trial import Conditions, Derive, Outcome, Trial
from ...runner.jobs import Job
from ..cases.calls import SavedCall
from ..cases.recipes import Apply, Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array, dtype_name, placement_of
from ..device import Device, open_device
from ..errors import first_line, reason_for
from .prepared_call import PreparedCall
from .proof_inputs import holds_sizes, room_for_outputs, unread_inputs

# A candidate edit may ask for absurd amounts of memory. A right one needs its outputs, and a workspace.
_ALLOCATION_PER_INPUT_BYTE = 64
_ALLOCATION_FOR_WORKSPACE = 256 << 20


def run(job: Job, send: Callable[[object], None]) -> None:
    """Sends an `Outcome` for each trial, until one spoils the device for this process."""
    assert job.case is not None
    torch.set_num_threads(1)
    device = open_device(job)
    case = SavedCase.read(job.case)
    prepared: dict[tuple[InputChange, bool], PreparedCall] = {}
    for trial in job.trials:
        started = time.process_time()
        key = (trial.inputs, trial.held_to == "nothing")
        if key not in prepared:
            if trial.inputs.variation:
                prepared.clear()  # a proof has a hundred, and comes back to none
            try:
                prepared[key] = PreparedCall.of(case, trial)
            except Exception as error:
                send(Outcome("invalid", reason_for(error), error_text=first_line(error)))
                continue
        if trial.derive:
            outcome = _derived(device, prepared[key], trial.derive)
        elif trial.inspect:
            outcome = _inspected(device, case, trial.inspect)
        else:
            outcome = _run_until_it_fails(device, prepared[key], trial)
        if trial.inputs.variation:
            outcome.is_guessed = holds_sizes(case, trial.inputs.variation)
        outcome.seconds = time.process_time() - started
        if trial.conditions.choice and not trial.detail and not outcome.passed:
            outcome.launches = []  # nobody looks at those of a candidate that fails
        elif trial.held_to == "test":  # a proof names no lines
            device.symbolize(outcome.launches)
        send(outcome)
        if not device.is_usable:
            return  # the remaining trials get a new process


def _derived(device: Device, prepared: PreparedCall, request: Derive) -> Outcome:
    device.prepare(prepared.call)
    try:
        derivation, launches = device.derive(replace(prepared.case, call=prepared.call), request)
    except Exception as error:
        return Outcome("invalid", reason_for(error), error_text=first_line(error))
    return Outcome("fail", launches=launches, derivation=derivation)


def _inspected(device: Device, case: SavedCase, request: Inspect) -> Outcome:
    device.prepare(case.call)
    with device.limit(Conditions()):
        inspection, launches = device.inspect(case, request)
    return Outcome("invalid", launches=launches, inspection=inspection)


def _run_until_it_fails(device: Device, prepared: PreparedCall, trial: Trial) -> Outcome:
    """Runs a trial as often as the device asks for. Under a given schedule, once is enough."""
    runs_left = 1 if trial.conditions.schedule else device.repeats
    while True:
        with device.limit(trial.conditions):
            outcome = _run_once(device, prepared, trial)
        runs_left -= 1
        if not outcome.passed or runs_left <= 0:
            return outcome


def _run_once(device: Device, prepared: PreparedCall, trial: Trial) -> Outcome:
    case, call = prepared.case, prepared.call
    device.configure(trial.conditions, trace=trial.detail, allocation_limit=_allocation_limit(call, trial))
    device.prepare(call)
    try:
        tensors = call.invoke()
    except Exception as error:
        return _outcome_of_error(error, trial, device.take_launches())
    launches = device.take_launches()
    if not device.is_usable:
        return Outcome("fail", launches=launches)
    outputs = {position: tensors[position] for position in case.outputs}
    # Taken before another schedule's tensors, which lie elsewhere, can replace these.
    placement = None if case.position is None else placement_of(outputs[case.position])
    if trial.held_to != "test" and any(hazard.kind.is_gap for launch in launches for hazard in launch.hazards):
        return Outcome("invalid", say("the emulator cannot run it, or not in time"), launches=launches)

    outcome = prepared.judge(trial, tensors, launches)
    if outcome.departure > trial.slack and _is_half_rounding(device, prepared, trial, launches):
        outcome.status, outcome.departure = "pass", 0.0
    if outcome.passed or trial.detail:
        found = device.explore(call, outputs, launches, trial.conditions)
        if found.tensors:
            outcome = prepared.judge(trial, found.tensors, launches)
        if found.from_poison and trial.held_to == "nothing":
            outcome.status = "fail"
    outcome.launches, outcome.placement = launches, placement
    if any(hazard.is_error for hazard in outcome.hazards):
        outcome.status, outcome.is_hazardous = "fail", True

    if trial.detail:
        _describe_inputs(prepared, outcome)
        outcome.tensors_at = _tensors_by_allocation(case, tensors)
    if trial.window and isinstance(case.reference, Recipe) and prepared.expected is not None:
        outcome.intermediates = _intermediates(case.reference, call, prepared.expected.size, trial.window)
    if outputs and not outcome.fatal_kinds:
        _trace_back(device, prepared, trial, outcome, outputs[case.main_position])
    return outcome


def _allocation_limit(call: SavedCall, trial: Trial) -> int:
    """Returns the most bytes that the host code may ask for at once, or 0 for no limit."""
    if not trial.conditions.choice:
        return 0
    return _ALLOCATION_PER_INPUT_BYTE * call.input_bytes + _ALLOCATION_FOR_WORKSPACE


def _outcome_of_error(error: Exception, trial: Trial, launches: list[Launch]) -> Outcome:
    """Judges a call that raised. The host may refuse what the test never gave it, if it does so before any launch."""
    is_untested = bool(trial.inputs) or trial.conditions.cores is not None
    is_refusal = is_untested and not any(launch.blocks or launch.hazards for launch in launches)
    status = "invalid" if is_refusal else "fail"
    return Outcome(status, reason_for(error), error_text=first_line(error), launches=launches, is_refusal=is_refusal)


def _is_half_rounding(device: Device, prepared: PreparedCall, trial: Trial, launches: list[Launch]) -> bool:
    """Tells whether an error goes away when the emulator keeps every half-precision result in float32."""
    if any(hazard.fatal for launch in launches for hazard in launch.hazards):
        return False
    if not any(use.pipe is Pipe.V and use.dtype == "float16" for launch in launches for use in launch.instructions):
        return False
    device.configure(replace(trial.conditions, keep_float32=True))
    passes = prepared.judge(trial, prepared.call.invoke(), launches).passed
    device.take_launches()
    device.configure(trial.conditions, trace=trial.detail)
    return passes


def _describe_inputs(prepared: PreparedCall, outcome: Outcome) -> None:
    call = prepared.call
    outcome.parameters = call.parameter_names
    outcome.written = room_for_outputs(prepared.case)
    outcome.unread = unread_inputs(prepared.case)
    named = zip(call.names, call.cpu_tensors(), strict=True)
    outcome.inputs = {name: as_array(tensor).ravel() for name, tensor in named}


def _tensors_by_allocation(case: SavedCase, tensors: list[torch.Tensor]) -> dict[int, tuple[str, str]]:
    """Returns the name and the type of each tensor of the call, but for those that share memory with another type."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    all_names = [*map(case.name, range(case.returned)), *case.call.names]
    for name, tensor in zip(all_names, tensors, strict=False):
        found[tensor.untyped_storage().data_ptr()].setdefault(dtype_name(tensor), name)
    return {base: (name, dtype) for base, names in found.items() if len(names) == 1 for dtype, name in names.items()}


def _intermediates(reference: Recipe, call: SavedCall, elements: int, window: range) -> list[tuple[str, np.ndarray]]:
    """Returns a window of each step of the reference that computes a value for every element of the output."""
    found = []
    for step, value in zip(reference.steps, reference.values(call.cpu_tensors()), strict=True):
        if isinstance(step, Apply) and step.computes and value.numel() == elements:
            found.append((step.name, as_array(value.flatten()[window.start : window.stop]).astype(np.float64)))
    return found


def _trace_back(device: Device, prepared: PreparedCall, trial: Trial, outcome: Outcome, output: torch.Tensor) -> None:
    """Adds the lineages that the trial asks for: that of one element, and that of the wrong ones."""
    call, position, conditions = prepared.call, prepared.case.main_position, trial.conditions
    if trial.element is not None and trial.element < output.numel():
        # Following an element adds hazards to the launches, and this one need not be wrong.
        launches = [replace(launch, hazards=[]) for launch in outcome.launches]
        chosen = np.array([trial.element])
        outcome.element_lineage = device.follow(call, conditions, launches, position, chosen, are_wrong=False)
    # What a race spoils is right in program order, which is the only order that is followed.
    if not trial.follow or any(hazard.is_race and hazard.is_error for hazard in outcome.hazards):
        return
    wrong = None if outcome.passed else _wrong_elements(prepared.case, outcome, output)
    may_be_wrong = outcome.expected is None or not outcome.passed
    if wrong is None and may_be_wrong and any(launch.cubes for launch in outcome.launches):
        # A matrix that is read out of its layout shows without a reference.
        device.follow(call, conditions, outcome.launches, position, np.arange(output.numel()), are_wrong=False)
    elif wrong is not None and len(wrong):
        outcome.lineage = device.follow(call, conditions, outcome.launches, position, wrong, are_wrong=True)


def _wrong_elements(case: SavedCase, outcome: Outcome, output: torch.Tensor) -> np.ndarray | None:
    """Returns the flat indices of the elements of the output that are known to be wrong, or None if none can be."""
    if outcome.actual is None or outcome.expected is None or case.judge is None:
        return None
    compared = outcome.actual.ravel()
    wrong = case.judge.mismatches(compared, outcome.expected.ravel())
    if case.position is not None:
        return np.flatnonzero(wrong)
    # The test compares something computed from the outputs, so only NaN and Inf can be found again in them.
    if np.isfinite(compared[wrong]).all():
        return None
    return np.flatnonzero(~np.isfinite(as_array(output).ravel()))
