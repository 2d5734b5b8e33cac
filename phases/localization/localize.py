"""Phase 4: probe the tile that holds the first error, and hold each dump against what it should be."""

from dataclasses import dataclass

from ...core.errors import BuildError
from ...core.evidence import Evidence, ProbeResult
from ...core.trial import Bench, Trial
from ...instrument.dumps import read_dumps
from ...instrument.probes import DUMP_SIZE, Aim, insert_probes, plan_probes, with_probes_enabled
from ...instrument.program import Program
from .steps import StepChecker


@dataclass(frozen=True)
class Localization:
    probes: list[ProbeResult]
    summary: str


def localize(bench: Bench, program: Program, evidence: Evidence) -> Localization:
    probes = plan_probes(program)
    if not probes:
        return Localization([], "the kernel has no copy or vector call that a probe could follow")
    aim, output_index = _aim(evidence)
    try:
        probed = with_probes_enabled(insert_probes(program, probes, aim), program.sources)
        (outcome,) = bench.replay(probed, evidence.case, [Trial()])
    except BuildError:
        return Localization([], "the kernel does not compile with probes in it")

    checker = StepChecker(program, evidence.baseline, output_index, aim.offset)
    results = []
    for dump in read_dumps("".join(launch.log for launch in outcome.launches)):
        if "probe" not in dump.label:
            continue
        probe = probes[int(dump.label["probe"])]
        matches, note = checker.check(probe, dump)
        results.append(ProbeResult(probe.call.node.location, probe.desc, aim.core, aim.tile, probe.name, matches, note))
    where = f"{len(results)} probes on core {aim.core}, tile {aim.tile}"
    departure = next((result for result in results if result.matches is False), None)
    if not departure and (outcome.passed or "runs-differ" in evidence.signature):
        return Localization(results, f"{where}; the error vanishes from that tile, as DumpTensor contains a barrier")
    if departure:
        return Localization(results, f"{where}; the first to depart is at line {departure.location.line}")
    if not any(result.desc == 2 and result.matches for result in results):
        return Localization(results, f"{where}; there is too little to hold them against")
    return Localization(results, f"{where}; none departs, so the values are right until they are copied out")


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
