"""Repeats a call that has snapshots at one line, and collects what they show."""

import contextlib
import ctypes
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ....core.inspection import HOST, Inspect, Inspection, Snapshot
from ....core.trace import Launch, Writes
from ....core.trial import Conditions, Schedule
from ...worker.cases.calls import SavedCall
from ...worker.cases.saved_case import SavedCase
from ...worker.cases.tensors import as_array, placement_of
from ...worker.device import Device
from ...worker.numerics.lining_up import LiningUp
from ...worker.numerics.reference_steps import steps_of
from ...worker.numerics.shares import Shares
from .poison import POISON_BYTES, with_other_poison

_POISONED_WORD = int.from_bytes(bytes(POISON_BYTES) * 4, "little")


@dataclass
class _Run:
    inspection: Inspection
    samples: list[Snapshot]  # the first elements at other visits
    tensors: list[torch.Tensor] | None  # None if the call has raised
    launches: list[Launch]


def inspect(device: Device, emulator: Any, case: SavedCase, request: Inspect) -> tuple[Inspection, list[Launch]]:
    """Returns the line's values in program order, and the launches of that run."""
    run = _run(device, emulator, case.call, request, Schedule())
    if not run.inspection.snapshots:
        return run.inspection, run.launches
    other = _run(device, emulator, with_other_poison(case.call), request, Schedule(other_poison=True))
    twins = {(snapshot.number, snapshot.core): snapshot for snapshot in other.inspection.snapshots}
    for snapshot in run.inspection.snapshots:
        snapshot.poisoned = _poisoned(snapshot, twins.get((snapshot.number, snapshot.core)))
    _add_reference(case, run)
    return run.inspection, run.launches


def _run(device: Device, emulator: Any, call: SavedCall, request: Inspect, schedule: Schedule) -> _Run:
    device.configure(Conditions(schedule), trace=True)
    tensors = None
    emulator.begin_inspection(request.core, request.visit, request.ends_the_call)
    with contextlib.suppress(Exception):  # the values on the way to an error are what is asked for
        tensors = call.invoke()
    launches = device.take_launches()
    answer = emulator.end_inspection()
    entries = [entry for entry in answer["snapshots"] if entry["dtype"]]
    inspection = Inspection(
        visits=dict(answer["visits"]),
        snapshots=[_snapshot(entry) for entry in entries if entry["is_whole"]],
        unshowable={entry["number"] for entry in answer["snapshots"] if entry["is_whole"] and not entry["dtype"]},
    )
    # The start of a matrix that could not be unpacked is in no order that the reference has.
    unpacked = {snapshot.number for snapshot in inspection.snapshots if snapshot.is_unpacked}
    samples = [_snapshot(entry) for entry in entries if not entry["is_whole"] and entry["number"] not in unpacked]
    return _Run(inspection, samples, tensors, launches)


def _snapshot(entry: dict[str, Any]) -> Snapshot:
    data = ctypes.string_at(entry["address"], entry["bytes"]) if entry["bytes"] else b""
    values = np.frombuffer(data, entry["held_as"])
    if entry["shape"] and np.prod(entry["shape"]) == len(values):
        values = values.reshape(entry["shape"])
    fields = ("number", "core", "visit", "dtype", "place", "elements", "is_unpacked", "is_early")
    return Snapshot(values=values, **{name: entry[name] for name in fields})


def _poisoned(snapshot: Snapshot, twin: Snapshot | None) -> np.ndarray | None:
    """Marks the elements that change with the pattern of fresh memory. Returns None if the run took another way."""
    if twin is None or twin.values.shape != snapshot.values.shape:
        return None
    first, second = snapshot.values.ravel(), twin.values.ravel()
    differs = (first != second) & ((first == first) | (second == second))
    # An address, or the time on the host, differs from run to run in any case.
    is_a_variable = snapshot.place in ("scalar", "array") and snapshot.values.ndim == 1
    if is_a_variable and (snapshot.dtype.endswith("int64") or (snapshot.core == HOST and len(first) == 1)):
        return differs & (first == _POISONED_WORD)
    return differs


def _add_reference(case: SavedCase, run: _Run) -> None:
    """Finds the visit that works on the first wrong element, and the reference's values for each snapshot."""
    inspection, shares, stored = run.inspection, None, None
    if run.tensors and case.position is not None:
        output = run.tensors[case.position]
        if writes := Writes.of(run.launches, placement_of(output)):
            shares, stored = Shares(writes, inspection.visits), as_array(output).ravel()
    if shares and stored is not None and case.judge and case.expected is not None:
        expected = as_array(case.expected).ravel()
        if len(expected) == len(stored) and (wrong := case.judge.mismatches(stored, expected)).any():
            inspection.first_wrong = shares.visit_of(int(wrong.argmax()))
    if (reference := case.first_hand_reference) is None:
        return
    try:
        steps = steps_of(reference, dict(zip(case.call.names, case.call.cpu_tensors(), strict=True)))
    except Exception:  # it is too long, or does not run under torch's dispatcher
        return
    lining_up = LiningUp(steps, shares, stored)
    for index, snapshot in enumerate(inspection.snapshots):
        if snapshot.values.dtype.kind == "f" or snapshot.place != "scalar":
            samples = [sample for sample in run.samples if sample.number == snapshot.number]
            beside, found_at = lining_up.beside(snapshot, samples)
            is_lone_scalar = snapshot.place == "scalar" and (beside is None or beside.fit == "alike")
            candidates = lining_up.candidates(snapshot) if is_lone_scalar else []
            inspection.snapshots[index] = replace(snapshot, reference=beside, found_at=found_at, candidates=candidates)
