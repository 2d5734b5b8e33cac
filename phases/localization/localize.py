"""Phase 4: probe the tile that holds the first error, and hold each dump against what it should be."""

from dataclasses import dataclass, field, replace

from ...core.errors import BuildError, NotChecked
from ...core.evidence import Evidence, ProbeResult
from ...core.finding import Finding, Location
from ...core.kinds.arithmetic import NO_UPCAST
from ...core.messages import Message, listed, say, say_count
from ...core.operator import Sources
from ...core.signature import Mark
from ...core.trial import Backend, Outcome, Trial
from ...instrument.cpp.program import Program
from ...instrument.probes import DESC_STORE
from ...instrument.probes.dumps import Dump, Printed, read_log
from ...instrument.probes.insertion import (
    DUMP_SIZE,
    START_VARIABLE,
    Aim,
    insert_probes,
    remove_probes,
    with_probes_enabled,
)
from ...instrument.probes.plan import Probe, plan_probes
from ...instrument.rewrite.edits import original_location
from .aiming import aim_at_first_error
from .alignment import unaligned_steps
from .comparing import SHOWN_VALUES, ReferenceWindow
from .steps import ProbeHit, StepChecker, first_departure

# The time to compile a function grows faster than its probes do: a thousand take minutes.
_MOST_PROBES = 400


@dataclass
class Localization:
    """What the probes have shown, at the lines of the user's sources."""

    probes: list[ProbeResult]
    summary: Message
    unaligned: list[Location] = field(default_factory=list)  # steps whose results the reference never holds
    rounding: Finding | None = None  # if one step's rounding to half explains the first departure


def localize(backend: Backend, program: Program, evidence: Evidence) -> Localization:
    """Runs the failing case with probes that are aimed at its first error."""
    bare = Program(backend.operator, remove_probes(program.sources))
    probes = plan_probes(bare)
    if not probes:
        return Localization([], say("the kernel has no copy, vector call or store that a probe could follow"))
    if len(probes) > _MOST_PROBES:
        why = say("the kernel needs {count} probes, and the limit is {limit}", count=len(probes), limit=_MOST_PROBES)
        return Localization([], why)
    aim, index, pitch = aim_at_first_error(evidence)
    window = None if index is None else range(index, index + DUMP_SIZE)
    try:
        (outcome,) = backend.replay(_with_probes(bare, probes, aim), evidence.case, [Trial(window=window)])
    except BuildError:
        return Localization([], say("the kernel does not compile with probes in it"))

    reference = (
        None if index is None else ReferenceWindow(evidence.baseline, index, aim.offset, outcome.intermediates, pitch)
    )
    entries = list(read_log("".join(launch.log for launch in outcome.launches)))
    checker = _check_hits(probes, entries, StepChecker(reference, evidence.baseline))
    lines = _UsersLines(program, bare)
    unaligned = [lines.location(place) for place in unaligned_steps(checker)]  # which may mark one as departing
    results = lines.results(checker)
    summary = _summarize_run(results, aim, outcome, evidence)
    return Localization(results, summary, unaligned, lines.rounding(checker))


def probed_sources(program: Program, evidence: Evidence) -> Sources | None:
    """Returns the sources that `localize` will run, if it will run any."""
    bare = Program(program.operator, remove_probes(program.sources))
    probes = plan_probes(bare)
    if not 0 < len(probes) <= _MOST_PROBES:
        return None
    return _with_probes(bare, probes, aim_at_first_error(evidence).aim)


def _with_probes(bare: Program, probes: list[Probe], aim: Aim) -> Sources:
    return with_probes_enabled(insert_probes(bare, probes, aim), bare.sources)


def localize_from_log(program: Program, bare: Program, log: str, name: str) -> Localization:
    """Judges the log of a run that the user made. With no case, a step can only be held against its own operands.

    `bare` is the program without its probes, and `name` that of the log's file.
    """
    probes, entries = plan_probes(bare), list(read_log(log))
    for label in map(_label_of, entries):
        if "probe" in label and _probe_of(probes, label) is None:
            raise NotChecked(
                say(
                    "{log} has a probe for line {line} that this kernel does not get. It was made from another "
                    "version of the source: run `instrument` again, rebuild, and make a new log.",
                    log=name,
                    line=label.get("line"),
                )
            )
    checker, lines = _check_hits(probes, entries, StepChecker(None)), _UsersLines(program, bare)
    results = lines.results(checker)
    for entry in entries:
        if isinstance(entry, Dump) and "probe" not in entry.label:
            results.append(_users_dump(program, entry))
    if not results:
        raise NotChecked(
            say("{log} holds no output of DumpTensor or of a probe. Build with the probes on and save it.", log=name)
        )
    return Localization(results, _summarize_log(results, name), rounding=lines.rounding(checker))


def _label_of(entry: Dump | Printed) -> dict[str, str]:
    return entry.label if isinstance(entry, Dump) else entry.fields


def _probe_of(probes: list[Probe], label: dict[str, str]) -> Probe | None:
    """Returns the probe that printed this label, if its number and its line agree with the plan."""
    number = label.get("probe", "")
    if not number.isdecimal() or int(number) >= len(probes):
        return None
    probe = probes[int(number)]
    return probe if str(probe.call.node.location.line) == label.get("line") else None


def _check_hits(probes: list[Probe], entries: list[Dump | Printed], checker: StepChecker) -> StepChecker:
    """Judges the probes of the first launch that printed. A later one has other values."""
    hits: dict[Probe, ProbeHit] = {}
    for entry in entries:
        label = _label_of(entry)
        probe = _probe_of(probes, label)
        if probe is None:
            continue
        if probe not in hits:
            hits[probe] = ProbeHit(probe, entry.block or 0, label)
        elif isinstance(entry, Dump):
            hits[probe].dump = entry
        else:
            break
    for hit in hits.values():
        checker.check(hit)
    return checker


@dataclass(frozen=True)
class _UsersLines:
    """Moves results from the lines of the bare sources to those of the user's, which may hold probes already."""

    program: Program
    bare: Program

    def location(self, place: Location) -> Location:
        return original_location(place, self.program.sources, self.bare.sources)

    def results(self, checker: StepChecker) -> list[ProbeResult]:
        return [replace(result, location=self.location(result.location)) for result in checker.results]

    def rounding(self, checker: StepChecker) -> Finding | None:
        if checker.worst_rounding is None:
            return None
        call = checker.worst_rounding.call
        message = say(
            "{call} rounds its result to float16, and the formula cannot afford that. Compute it in float32.",
            call=call.name,
        )
        evidence = say("Recomputed from the dumps, this step's rounding alone accounts for most of the error.")
        return Finding(NO_UPCAST, "warning", self.location(call.node.location), message, (evidence,))


def _users_dump(program: Program, dump: Dump) -> ProbeResult:
    """Describes the output of a DumpTensor that the user wrote. It has a line if only one call has its `desc`."""
    calls = [
        call
        for call in program.kernel_calls
        if call.name == "DumpTensor"
        and len(call.arguments) > 2
        and call.arguments[1].compact == str(dump.desc)
        and START_VARIABLE not in call.node.text
    ]
    if len(calls) == 1:
        place, tensor = calls[0].node.location, calls[0].arguments[0].code
    else:
        place = Location(program.kernel_files[0].path, 0)
        tensor = str(say("the dump at line {line} of the log", line=dump.line))
    shown = [float(value) for value in dump.values[:SHOWN_VALUES]]
    return ProbeResult(
        location=place,
        desc=dump.desc,
        core=dump.block or 0,
        tile=0,
        tensor=tensor,
        matches=None,
        note=dump.problem or say("starts with {values}", values=listed(f"{value:g}" for value in shown)),
        step="DumpTensor",
        values=shown,
    )


def _summarize_run(results: list[ProbeResult], aim: Aim, outcome: Outcome, evidence: Evidence) -> Message:
    if departure := first_departure(results):
        conclusion = _describe_departure(departure)
    elif outcome.passed:
        conclusion = say("the failure vanishes with them, as DumpTensor contains a barrier: this is a race")
    elif Mark.RUNS_DIFFER in evidence.signature:
        conclusion = say(
            "the error vanishes from that tile with them, as DumpTensor contains a barrier: this is a race"
        )
    elif not results:
        return say("the probes printed nothing: they were never reached, or the build defines ASCENDC_DUMP=0")
    elif any(result.desc == DESC_STORE and result.matches for result in results):
        conclusion = say("none departs, so the values are right until they are copied out")
    else:
        conclusion = say("there is too little to hold them against")
    return say_count(
        "{count} probe on core {core}, tile {tile}; {conclusion}",
        "{count} probes on core {core}, tile {tile}; {conclusion}",
        len(results),
        core=aim.core,
        tile=aim.tile,
        conclusion=conclusion,
    )


def _summarize_log(results: list[ProbeResult], name: str) -> Message:
    recomputed = sum(result.matches is not None for result in results)
    if departure := first_departure(results):
        conclusion = _describe_departure(departure)
    elif recomputed:
        conclusion = say("{count} could be recomputed, and none departs", count=recomputed)
    else:
        conclusion = say("0 could be recomputed")
    return say_count(
        "read {count} probe from {log}; {conclusion}",
        "read {count} probes from {log}; {conclusion}",
        len(results),
        log=name,
        conclusion=conclusion,
    )


def _describe_departure(departure: ProbeResult) -> Message:
    return say("the first to depart is at line {line:line}", line=departure.location)
