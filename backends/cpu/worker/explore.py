"""Repeats a call in every way that a device may differ from program order on clean memory.

A call without races, shared cache lines or reads of fresh memory gives the same outputs however
it runs, and is not repeated.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from ....core.tolerance import Tolerance
from ....core.trace import GAPS, Hazard, Launch
from ....core.trial import Conditions, Schedule
from ...worker.cases.calls import SavedCall
from ...worker.cases.tensors import as_array
from ...worker.device import Device, Exploration
from .poison import may_hold_poison, with_other_poison

_PIPES = {"S": 0, "V": 1, "MTE2": 2, "MTE3": 3}
_MOST_SITES = 24
# Atomic additions round differently in another order of cores: by this share of the sums, for some hundred terms.
_REORDERED_SUMS = {torch.float32: 2.0**-16, torch.float16: 2.0**-7, torch.bfloat16: 2.0**-5}


def explore(
    device: Device, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
) -> Exploration:
    """Marks the races that matter, by setting their `changed_elements`."""
    hazards = [hazard for launch in launches for hazard in launch.hazards]
    found = Exploration()
    if conditions.schedule is not None or not launches or any(hazard.fatal for hazard in hazards):
        return found

    def repeat(again: SavedCall, schedule: Schedule) -> tuple[list[torch.Tensor], set[str]]:
        device.configure(replace(conditions, schedule=schedule))
        try:
            tensors = again.invoke()
        finally:
            device.configure(conditions)
        return tensors, {hazard.kind for launch in device.take_launches() for hazard in launch.hazards if hazard.fatal}

    for schedule, races in _telling_schedules(hazards).items():
        if _would_repeat_an_error(schedule, races[0], hazards):
            continue
        tensors, faults = repeat(call, schedule)
        if faults & GAPS:
            _give_up(launches, races[0], "too-slow" in faults)
            break
        stopped = bool(faults)
        has_atomics = any(hazard.facts.get("atomic") for hazard in hazards)
        changed = _changes(tensors, outputs, has_atomics)
        for race in _nearest_to(races, [outputs[position] for position in changed]):
            _cause_of(race, hazards).changed_elements = max(sum(map(len, changed.values())), stopped)
            race.facts["stops"] = stopped
        if changed and found.tensors is None:
            found.tensors = tensors

    if found.tensors is None and (any(x.reads_poison for x in launches) or any(map(may_hold_poison, outputs.values()))):
        tensors, _ = repeat(with_other_poison(call), Schedule(other_poison=True))
        found.from_poison = _changes(tensors, outputs, has_atomics=False)
        for position in found.from_poison:
            # Of the two values, the one that a test is surer to notice.
            first, second = outputs[position].detach().cpu(), tensors[position].detach().cpu()
            tensors[position].detach().copy_(torch.where(first != first, first, second))
        found.tensors = tensors if found.from_poison else None
    return found


def _give_up(launches: list[Launch], race: Hazard, is_slow: bool) -> None:
    """A race that could not be tried may matter, so the call must not count as passed. It can still fail."""
    how = "with the scalar cache on" if race.kind == "shared-line" else "in another order"
    why = "takes too long. Raise --timeout, or use smaller inputs" if is_slow else "reaches what is not emulated"
    launch = next(launch for launch in launches if any(hazard is race for hazard in launch.hazards))
    launch.hazards.append(replace(race, kind="untried", facts={"why": f"{how} the call {why}"}, changed_elements=0))


def _cause_of(race: Hazard, hazards: list[Hazard]) -> Hazard:
    """An access that has strayed into another buffer races with that buffer's users, and no event is missing."""
    overruns = (
        h for h in hazards if h.kind == "ub-overrun" and h.facts["neighbour"] and h.site in (race.site, race.other)
    )
    return next(overruns, race) if race.kind == "pipe-race" and not race.facts["global"] else race


def _would_repeat_an_error(schedule: Schedule, race: Hazard, hazards: list[Hazard]) -> bool:
    errors = [hazard for hazard in hazards if hazard.is_error]
    if schedule.cache:  # it also lets cores overtake each other
        return any(error.kind == "core-race" for error in errors)
    # A round trip through another pipe orders a pipe against itself, and one missing event breaks both.
    between_pipes = [(e.facts["from"], e.facts["to"]) for e in errors if e.kind == "pipe-race" and not _in_one_pipe(e)]
    return schedule.overtake and any(race.facts["to"] in pipes for pipes in between_pipes)


def _in_one_pipe(hazard: Hazard) -> bool:
    return hazard.kind == "pipe-race" and hazard.facts["from"] == hazard.facts["to"]


def _changes(
    tensors: list[torch.Tensor], outputs: Mapping[int, torch.Tensor], has_atomics: bool
) -> dict[int, np.ndarray]:
    changes = {}
    for position, output in outputs.items():
        if tensors[position].shape != output.shape:
            continue
        first, second = as_array(output).ravel(), as_array(tensors[position]).ravel()
        share = _REORDERED_SUMS.get(output.dtype, 0.0) if has_atomics else 0.0
        sums = np.abs(first[np.isfinite(first) & (first != 0)]) if share else first[:0]
        typical = float(np.median(sums)) if len(sums) else 0.0
        if len(elements := np.flatnonzero(Tolerance(share, share * typical).mismatches(second, first))):
            changes[position] = elements
    return changes


def _nearest_to(races: list[Hazard], changed: list[torch.Tensor]) -> list[Hazard]:
    """One run tries many races between cores. Those in a changed output are to blame, if there are any."""
    allocations = {tensor.untyped_storage().data_ptr() for tensor in changed}
    return [race for race in races if race.facts.get("allocation") in allocations] or races


def _telling_schedules(hazards: list[Hazard]) -> dict[Schedule, list[Hazard]]:
    """Holding a race's earlier instruction back lets the later one overtake it."""
    groups: dict[Schedule, list[Hazard]] = {}
    for hazard in sorted(hazards, key=lambda hazard: (hazard.kind == "shared-line", _in_one_pipe(hazard))):
        if hazard.kind == "core-race":
            schedule = Schedule(reverse_cores=True)
        elif hazard.kind == "shared-line":
            schedule = Schedule(cache=True)
        elif hazard.kind == "pipe-race" and hazard.other:
            source = hazard.facts["from"]
            schedule = Schedule("site", hazard.other.key, overtake=_in_one_pipe(hazard))
            # Scalar stores are held all together or not at all.
            if source == "S" or (schedule not in groups and len(groups) >= _MOST_SITES):
                schedule = replace(schedule, hold="pipe", key=_PIPES[source])
        else:
            continue
        groups.setdefault(schedule, []).append(hazard)
    return groups
