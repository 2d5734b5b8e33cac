"""Records what the cores of one block do, in the order in which it takes place on the emulator."""

from ...core.cores import block_index, is_cube_beside_vectors
from ...core.evidence import Evidence, Timelines
from ...core.operator import Sources
from ...core.trace import Hazard, Launch
from ...core.trial import Backend, Conditions, Schedule, Trial


def record_timelines(backend: Backend, sources: Sources, evidence: Evidence) -> Timelines | None:
    """Returns the timelines of the first race that changes an output or, failing that, of a mixed kernel."""
    if not backend.is_emulated:
        return None
    launches = evidence.baseline.launches
    for number, launch in enumerate(launches):
        for race in launch.hazards:
            if race.is_race and race.is_error and race.other and "schedule" in race.facts:
                return _record(backend, sources, evidence, number, _block_of(race.core, launch), race)
    for number, launch in enumerate(launches):
        if launch.is_mixed:
            core = next((hazard.core for hazard in launch.hazards if hazard.is_error), 0)
            return _record(backend, sources, evidence, number, _block_of(core, launch), None)
    return None


def _block_of(core: int, launch: Launch) -> int:
    return block_index(core) if is_cube_beside_vectors(core) else core // max(launch.lanes, 1)


def _record(
    backend: Backend, sources: Sources, evidence: Evidence, launch: int, block: int, race: Hazard | None
) -> Timelines | None:
    schedules = [Schedule(), race.facts["schedule"]] if race else [Schedule()]
    trials = [Trial(Conditions(schedule, timeline_block=block)) for schedule in schedules]
    outcomes = backend.replay(sources, evidence.case, trials)
    if any(len(outcome.launches) <= launch for outcome in outcomes):
        return None
    in_order, *turned = (outcome.launches[launch].timeline for outcome in outcomes)
    return Timelines(in_order, race, turned[0] if turned else [])
