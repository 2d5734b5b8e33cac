"""Phase 4: probe the tile that holds the first error, and hold each dump against what it should be."""

from dataclasses import dataclass, field, replace

from ...core.errors import BuildError, NotChecked
from ...core.evidence import Evidence, ProbeResult
from ...core.finding import Finding, Location
from ...core.trial import Backend, Trial
from ...core.wording import counted
from ...instrument.cpp.program import Program
from ...instrument.probes.dumps import Dump, read_log
from ...instrument.probes.insertion import DUMP_SIZE, Aim, insert_probes, remove_probes, with_probes_enabled
from ...instrument.probes.plan import Probe, plan_probes
from ...instrument.rewrite.edits import original_location
from .alignment import unaligned_steps
from .steps import Reference, Sighting, StepChecker

# The time to compile a function grows faster than its probes do: a thousand take minutes.
_MOST_PROBES = 400


@dataclass
class Localization:
    probes: list[ProbeResult]
    summary: str
    unaligned: list[Location] = field(default_factory=list)
    rounding: Finding | None = None


def localize(backend: Backend, program: Program, evidence: Evidence) -> Localization:
    bare = Program(backend.operator, remove_probes(program.sources))
    probes = plan_probes(bare)
    if not probes:
        return Localization([], "the kernel has no copy, vector call or store that a probe could follow")
    if len(probes) > _MOST_PROBES:
        return Localization([], f"the kernel needs {len(probes)} probes, and the limit is {_MOST_PROBES}")
    aim, index = _aim(evidence)
    window = None if index is None else range(index, index + DUMP_SIZE)
    try:
        probed = with_probes_enabled(insert_probes(bare, probes, aim), bare.sources)
        (outcome,) = backend.replay(probed, evidence.case, [Trial(window=window)])
    except BuildError:
        return Localization([], "the kernel does not compile with probes in it")

    reference = None if index is None else Reference(evidence.baseline, index, aim.offset, outcome.intermediates)
    checker = StepChecker(reference)
    for sighting in _sightings(probes, "".join(launch.log for launch in outcome.launches)):
        checker.check(sighting)
    found = Localization(checker.results, "", unaligned_steps(checker), _rounding(checker))
    _in_users_lines(found, program, bare)
    found.summary = f"{counted(len(found.probes), 'probe')} on core {aim.core}, tile {aim.tile}; "
    departure = next((result for result in found.probes if result.matches is False), None)
    if not departure and (outcome.passed or "runs-differ" in evidence.signature):
        scope = "the failure vanishes" if outcome.passed else "the error vanishes from that tile"
        found.summary += f"{scope} with them, as DumpTensor contains a barrier: this is a race"
    elif not found.probes:
        found.summary = "the probes printed nothing: they were never reached, or the build defines ASCENDC_DUMP=0"
    elif departure:
        found.summary += f"the first to depart is at line {departure.location.line}"
    elif any(result.desc == 2 and result.matches for result in found.probes):
        found.summary += "none departs, so the values are right until they are copied out"
    else:
        found.summary += "there is too little to hold them against"
    return found


def localize_from_log(program: Program, bare: Program, log: str, name: str) -> Localization:
    """With no case at hand, a step can only be held against its own operands."""
    probes, checker = plan_probes(bare), StepChecker(None)
    for entry in read_log(log):
        label = entry.label if isinstance(entry, Dump) else entry.fields
        if "probe" in label and _probe_of(probes, label) is None:
            raise NotChecked(
                f"{name} has a probe for line {label.get('line')} that this kernel does not get. It was made from "
                "another version of the source: run `instrument` again, rebuild, and make a new log."
            )
    for sighting in _sightings(probes, log):
        checker.check(sighting)
    found = Localization(checker.results, "", rounding=_rounding(checker))
    _in_users_lines(found, program, bare)
    dumps = [entry for entry in read_log(log) if isinstance(entry, Dump) and "probe" not in entry.label]
    found.probes += [_users_dump(program, dump) for dump in dumps]
    if not found.probes:
        raise NotChecked(f"{name} holds no output of DumpTensor or of a probe. Build with the probes on and save it.")
    departure = next((result for result in found.probes if result.matches is False), None)
    checked = sum(result.matches is not None for result in found.probes)
    found.summary = f"read {counted(len(found.probes), 'probe')} from {name}; "
    found.summary += (
        f"the first to depart is at line {departure.location.line}"
        if departure
        else f"{checked} could be recomputed" + ", and none departs" * bool(checked)
    )
    return found


def _rounding(checker: StepChecker) -> Finding | None:
    if (probe := checker.worst_rounding) is None:
        return None
    message = (
        f"{probe.call.name} rounds its result to float16, and the formula cannot afford that. Compute it in float32."
    )
    evidence = ("Recomputed from the dumps, this step's rounding alone accounts for most of the error.",)
    return Finding("no-upcast", "warning", probe.call.node.location, message, evidence)


def _users_dump(program: Program, dump: Dump) -> ProbeResult:
    calls = [call for call in program.kernel_calls if call.name == "DumpTensor" and len(call.arguments) > 2]
    own = [call for call in calls if call.arguments[1].compact == str(dump.desc) and "probeStart" not in call.node.text]
    place = own[0].node.location if len(own) == 1 else Location(program.kernel_files[0].path, 0)
    name = own[0].arguments[0].code if len(own) == 1 else f"the dump at line {dump.line} of the log"
    shown = [float(value) for value in dump.values[:4]]
    note = dump.problem or f"starts with {', '.join(f'{value:g}' for value in shown)}"
    return ProbeResult(place, dump.desc, dump.block or 0, 0, name, None, note, "DumpTensor", shown)


def _probe_of(probes: list[Probe], label: dict[str, str]) -> Probe | None:
    number = label.get("probe", "")
    probe = probes[int(number)] if number.isdecimal() and int(number) < len(probes) else None
    return probe if probe and str(probe.call.node.location.line) == label.get("line") else None


def _sightings(probes: list[Probe], log: str) -> list[Sighting]:
    """Of the first launch that printed. A later one has other values."""
    seen: dict[Probe, Sighting] = {}
    for entry in read_log(log):
        label = entry.label if isinstance(entry, Dump) else entry.fields
        if (probe := _probe_of(probes, label)) is None:
            continue
        if isinstance(entry, Dump) and probe in seen:
            seen[probe].dump = entry
        elif probe in seen:
            break
        else:
            seen[probe] = Sighting(probe, entry.block or 0, label)
    return list(seen.values())


def _in_users_lines(found: Localization, program: Program, bare: Program) -> None:
    """The user's file may hold probes already."""

    def moved(place: Location) -> Location:
        return original_location(place, program.sources, bare.sources)

    found.probes = [replace(result, location=moved(result.location)) for result in found.probes]
    found.unaligned = list(map(moved, found.unaligned))
    found.rounding = found.rounding and replace(found.rounding, location=moved(found.rounding.location))


def _aim(evidence: Evidence) -> tuple[Aim, int | None]:
    """Also returns which output element the dumps start at, where that is known."""
    error, writes = evidence.first_error, evidence.baseline.writes()
    if error is None or error.core is None or error.tile is None or error.gm_offset is None or writes is None:
        return Aim(), None
    offset = error.index - error.gm_offset if error.written else 0
    if not 0 <= offset < writes.tile_elements:  # the store is strided
        return Aim(error.core, error.tile), None
    offset -= offset % DUMP_SIZE
    return Aim(error.core, error.tile, offset), error.gm_offset + offset
