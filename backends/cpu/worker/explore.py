"""Repeats a call in every way that a device may differ from program order on clean memory.

A call without races, shared cache lines, divisions by zero or reads of fresh memory gives the same outputs however it
runs, and is not repeated.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from ....core.kinds.functions import RACING_THREADS, REGISTER_RACE
from ....core.kinds.kind import HazardKind
from ....core.kinds.memory import UB_OVERRUN
from ....core.kinds.ordering import CORE_RACE, HANDOVER_RACE, PIPE_RACE, SHARED_LINE, UNTRIED
from ....core.kinds.run import DIVISION_BY_ZERO, STALLED, TOO_SLOW
from ....core.messages import Message, say
from ....core.pipes import Pipe
from ....core.tolerance import Tolerance
from ....core.trace import Hazard, Launch
from ....core.trial import Conditions, Schedule
from ...worker.cases.calls import SavedCall
from ...worker.cases.tensors import as_array
from ...worker.device import Device, Exploration
from .poison import may_hold_poison, with_other_poison

# Each schedule costs a run of the call. Beyond this many, one run holds a whole pipe in place of each of its sites.
_MOST_SCHEDULES = 24


@dataclass
class _Rerun:
    """What a call gave under another schedule."""

    tensors: list[torch.Tensor]
    faults: set[HazardKind]  # what stopped its kernels
    needed_seconds: float  # how long a launch would have taken, if one was given up for that, and else 0


def explore(
    device: Device, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
) -> Exploration:
    """Returns the first run whose outputs differ, and marks the races that matter by their `changed_elements`."""
    hazards = [hazard for launch in launches for hazard in launch.hazards]
    if conditions.schedule is not None or not launches or any(hazard.fatal for hazard in hazards):
        return Exploration()
    tensors = _try_races(device, call, outputs, launches, conditions)
    if tensors is not None:
        return Exploration(tensors)
    if any(launch.reads_poison for launch in launches) or any(map(may_hold_poison, outputs.values())):
        return _try_other_poison(device, call, outputs, conditions)
    return Exploration()


def _rerun(device: Device, call: SavedCall, conditions: Conditions, schedule: Schedule) -> _Rerun:
    device.configure(replace(conditions, schedule=schedule))
    try:
        tensors = call.invoke()
    finally:
        device.configure(conditions)
    launches = device.take_launches()
    faults = {hazard.kind for launch in launches for hazard in launch.hazards if hazard.fatal}
    return _Rerun(tensors, faults, max((launch.needed_seconds or 0 for launch in launches), default=0))


def _try_races(
    device: Device, call: SavedCall, outputs: Mapping[int, torch.Tensor], launches: list[Launch], conditions: Conditions
) -> list[torch.Tensor] | None:
    """Runs the schedule that would show each race. Returns the tensors of the first run that changes an output."""
    hazards = [hazard for launch in launches for hazard in launch.hazards]
    has_atomics = any(launch.has_atomics for launch in launches)
    first_changed = exact_outputs = None
    for schedule, races in schedules_for(hazards).items():
        if _would_repeat_an_error(schedule, races[0], hazards) or (
            (schedule.stall or schedule.threads != "rising") and all(race.is_error for race in races)
        ):
            continue
        rerun = _rerun(device, call, conditions, schedule)
        if any(fault.is_gap for fault in rerun.faults):
            _note_untried(launches, races[0], rerun)
            break
        changed = changed_elements(rerun.tensors, outputs)
        if changed and has_atomics and not rerun.faults:
            # Atomic additions round differently in another order. What differs with exact sums is not due to that.
            if exact_outputs is None:
                in_order = _rerun(device, call, conditions, Schedule(exact_sums=True)).tensors
                exact_outputs = {position: in_order[position] for position in outputs}
            exact = _rerun(device, call, conditions, replace(schedule, exact_sums=True))
            changed = changed_elements(exact.tensors, exact_outputs)
        count = sum(len(elements) for elements in changed.values())
        if rerun.faults:
            count = max(count, 1)  # a race that stops the kernel is an error whatever the outputs hold
        for race in _nearest_to(races, [outputs[position] for position in changed]):
            if count or not race.is_error:
                _cause_of(race, hazards).changed_elements = count
                race.facts |= {"stops": bool(rerun.faults), "schedule": schedule}
        if changed and first_changed is None:
            first_changed = rerun.tensors
    return first_changed


def _try_other_poison(
    device: Device, call: SavedCall, outputs: Mapping[int, torch.Tensor], conditions: Conditions
) -> Exploration:
    """Finds the elements that fresh memory decides, by filling that with another pattern."""
    tensors = _rerun(device, with_other_poison(call), conditions, Schedule(other_poison=True)).tensors
    changed = changed_elements(tensors, outputs)
    if not changed:
        return Exploration()
    for position in changed:
        # Of the two values, the test gets the one that it is surer to notice, which is NaN.
        first, second = outputs[position].detach().cpu(), tensors[position].detach().cpu()
        tensors[position].detach().copy_(torch.where(first != first, first, second))
    return Exploration(tensors, from_poison=changed)


def _note_untried(launches: list[Launch], race: Hazard, rerun: _Rerun) -> None:
    """Notes a race that could not be tried. It may matter, so the call must not count as passed. It can still fail."""
    launch = next(launch for launch in launches if any(hazard is race for hazard in launch.hazards))
    is_slow = not rerun.faults.isdisjoint((TOO_SLOW, STALLED))
    facts = {"why": _why_untried(race, is_slow), "needed_seconds": rerun.needed_seconds}
    launch.hazards.append(replace(race, kind=UNTRIED, facts=facts, changed_elements=0))


def _why_untried(race: Hazard, is_slow: bool) -> Message:
    if race.kind is SHARED_LINE:
        if is_slow:
            return say("with the scalar cache on the call takes too long. Raise --timeout, or use smaller inputs")
        return say("with the scalar cache on the call reaches what is not emulated")
    if is_slow:
        return say("in another order the call takes too long. Raise --timeout, or use smaller inputs")
    return say("in another order the call reaches what is not emulated")


def _cause_of(race: Hazard, hazards: list[Hazard]) -> Hazard:
    """Returns the overrun behind a race if there is one, and otherwise the race.

    An access that has strayed into another buffer races with that buffer's users, and no event is missing.
    """
    if race.kind is not PIPE_RACE or race.facts["space"] == "GM":
        return race
    for hazard in hazards:
        if hazard.kind is UB_OVERRUN and hazard.facts["neighbour"] and hazard.site in (race.site, race.other):
            return hazard
    return race


def _would_repeat_an_error(schedule: Schedule, race: Hazard, hazards: list[Hazard]) -> bool:
    """Tells whether the schedule would fail for a race that is already an error, and so blame this one wrongly."""
    errors = [hazard for hazard in hazards if hazard.is_error]
    if schedule.cache:  # it also lets cores overtake each other
        return any(error.kind in (CORE_RACE, HANDOVER_RACE) for error in errors)
    if not schedule.overtake:
        return False
    # A round trip through another pipe orders a pipe against itself, and one missing event breaks both.
    missing_events = [error.event for error in errors if error.kind is PIPE_RACE and not _is_within_a_pipe(error)]
    return any(race.event.target in event for event in missing_events)


def _is_within_a_pipe(hazard: Hazard) -> bool:
    return hazard.kind is PIPE_RACE and hazard.event.source is hazard.event.target


def changed_elements(tensors: list[torch.Tensor], outputs: Mapping[int, torch.Tensor]) -> dict[int, np.ndarray]:
    """Returns, for each output that a rerun has changed, the flat indices of the elements that differ."""
    changes = {}
    for position, output in outputs.items():
        if tensors[position].shape != output.shape:
            continue
        first, second = as_array(output).ravel(), as_array(tensors[position]).ravel()
        elements = np.flatnonzero(Tolerance(0.0, 0.0).mismatches(second, first))
        if len(elements):
            changes[position] = elements
    return changes


def _nearest_to(races: list[Hazard], changed: list[torch.Tensor]) -> list[Hazard]:
    """Returns the races to blame among the many that one run has tried: those in a changed output, or else all."""
    allocations = {tensor.untyped_storage().data_ptr() for tensor in changed}
    return [race for race in races if race.facts.get("allocation") in allocations] or races


def schedules_for(hazards: list[Hazard]) -> dict[Schedule, list[Hazard]]:
    """Groups the races by the schedule that would show them, in the order in which to try those.

    Races within one pipe and shared cache lines come last, since an earlier error may explain them.
    """
    groups: dict[Schedule, list[Hazard]] = {}
    for hazard in sorted(hazards, key=lambda hazard: (hazard.kind is SHARED_LINE, _is_within_a_pipe(hazard))):
        if hazard.kind is HANDOVER_RACE or (hazard.kind is CORE_RACE and "unawaited_pipe" in hazard.facts):
            # Cores that wait for each other keep their order whichever starts, unless one is made to fall behind.
            # Two sites may race in both directions, on different bytes, so each gets its turn.
            sites = [hazard.site, hazard.other or hazard.site]
            for site in reversed(sites) if hazard.facts["other_was_first"] else sites:
                stalled = Schedule(hold="site", key=site.key, stall=True, reverse_cores=True)
                groups.setdefault(stalled, []).append(hazard)
            continue
        if hazard.kind is RACING_THREADS:
            for order in ("lockstep", "falling"):
                groups.setdefault(Schedule(threads=order), []).append(hazard)
            continue
        if hazard.kind is REGISTER_RACE and hazard.other:
            schedule = Schedule(hold="stores", key=hazard.other.key)
        elif hazard.kind is CORE_RACE:
            schedule = Schedule(reverse_cores=True)
        elif hazard.kind is SHARED_LINE:
            schedule = Schedule(cache=True)
        elif hazard.kind is DIVISION_BY_ZERO:
            schedule = Schedule(other_quotient=True)
        elif hazard.kind is PIPE_RACE and hazard.other:
            # Holding the earlier instruction back lets the later one overtake it.
            schedule = Schedule(hold="site", key=hazard.other.key, overtake=_is_within_a_pipe(hazard))
            earlier_pipe = hazard.event.source
            is_one_too_many = schedule not in groups and len(groups) >= _MOST_SCHEDULES
            # Scalar stores are held all together or not at all.
            if earlier_pipe is Pipe.S or is_one_too_many:
                schedule = replace(schedule, hold="pipe", key=earlier_pipe.number)
        else:
            continue
        groups.setdefault(schedule, []).append(hazard)
    return groups
