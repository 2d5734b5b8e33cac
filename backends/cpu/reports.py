"""Reads the engine's launch reports, and turns their code addresses into the user's lines."""

import os
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from ...core.cores import is_cube_beside_vectors
from ...core.finding import Location
from ...core.kinds.kind import hazard_named
from ...core.kinds.ordering import CORE_RACE, HANDOVER_RACE
from ...core.messages import phrase
from ...core.operator import is_of_a_library
from ...core.pipes import Pipe
from ...core.trace import Buffer, Execution, Hazard, Instruction, Launch, Loss, Site, Transfer

# The build maps the project's folder to this in its debug information.
_BUILD_ROOT = "/project/"
# The engine notes this beside its hazards. It only says that a run with the other poison is worth making.
_POISON_READ = "poison-read"
# These facts hold the number of a site.
_SITE_FACTS = ("buffer", "neighbour", "site", "set_site")
# These are words of the engine's.
_WORDED_FACTS = ("what", "why", "written", "needed")
# Host code has no line table. These facts say where a mistake is, and so tell one from another.
_HOST_PLACE_FACTS = ("file", "line", "written", "parameter", "cause", "key")


def _read_host_hazards(report: dict[str, Any]) -> list[Hazard]:
    """Returns one hazard for each kind of mistake at each place in host code."""
    hazards = {}
    for note in report.get("host_hazards", ()):
        kind, facts = hazard_named(note["kind"]), note["facts"]
        key = zlib.crc32(repr([facts.get(name) for name in _HOST_PLACE_FACTS]).encode())
        if (kind, key) not in hazards:
            hazards[kind, key] = Hazard(kind, Site(key, ()), other=None, core=0, tile=-1, occurrences=1, facts=facts)
    return list(hazards.values())


def _site_at(sites: list[Site], number: int) -> Site | None:
    return sites[number] if number >= 0 else None


def _with_sites(facts: dict[str, Any], sites: list[Site]) -> dict[str, Any]:
    """Returns the facts with a site in place of each site's number, and messages in place of words."""
    resolved = facts | {name: _site_at(sites, facts[name]) for name in _SITE_FACTS if name in facts}
    resolved |= {name: phrase(facts[name]) for name in _WORDED_FACTS if name in facts}
    if "waits" in facts:
        resolved["waits"] = [_with_sites(wait, sites) for wait in facts["waits"]]
    return resolved


def _read_hazard(raw: dict[str, Any], sites: list[Site], fault: str) -> Hazard:
    kind = hazard_named(raw["kind"])
    if kind is CORE_RACE and is_cube_beside_vectors(raw["core"]) != is_cube_beside_vectors(raw["facts"]["other_core"]):
        kind = HANDOVER_RACE
    return Hazard(
        kind=kind,
        site=_site_at(sites, raw["site"]) or Site(0, ()),
        other=_site_at(sites, raw["other_site"]),
        core=raw["core"],
        tile=raw["tile"],
        occurrences=raw["occurrences"],
        facts=_with_sites(raw["facts"], sites),
        fatal=raw["kind"] == fault,
    )


def _read_instruction(raw: dict[str, Any], sites: list[Site]) -> Instruction:
    return Instruction(
        site=sites[raw["site"]],
        api=raw["api"],
        pipe=Pipe(raw["pipe"]),
        dtype=raw["dtype"],
        executions=raw["executions"],
        approximated=raw["approximated"],
        buffers=tuple(_site_at(sites, number) for number in raw["buffers"]),
    )


def read_launch(report: dict[str, Any]) -> Launch:
    """Turns one of the engine's JSON reports into a launch, whose sites have no source lines yet."""
    hazards = _read_host_hazards(report)
    if "kernel" not in report:  # the call was refused before any launch
        return Launch("", 0, hazards=hazards)
    sites = [Site(site["key"], tuple(site["offsets"])) for site in report["sites"]]
    hazards += [_read_hazard(raw, sites, report["fault"]) for raw in report["hazards"] if raw["kind"] != _POISON_READ]
    transfers = None
    if "transfers" in report:
        # There may be 200,000 of them, so each is a row of its fields in their order.
        transfers = [Transfer(sites[site], *fields) for site, *fields in report["transfers"]]
    return Launch(
        kernel=report["kernel"].partition("@")[0],  # a registered operator has one for each choice of types
        blocks=report["blocks"],
        library=report["library"],
        threads=report["threads"],
        storing_cores=report["storing_cores"],
        stored_bytes=report["stored_bytes"],
        auto_sync=report["auto_sync"],
        cubes=report["cubes"],
        lanes=report["lanes"],
        has_uncertain_tiling=report["uncertain_tiling"],
        has_atomics=report["has_atomics"],
        reads_poison=any(raw["kind"] == _POISON_READ for raw in report["hazards"]),
        allocations=[argument.get("allocation") for argument in report["arguments"]],
        allocation_bytes={each["allocation"]: each["size"] for each in report["arguments"] if "allocation" in each},
        sites=sites,
        hazards=hazards,
        instructions=[_read_instruction(raw, sites) for raw in report["instructions"]],
        buffers=[Buffer(**raw | {"site": sites[raw["site"]]}) for raw in report["buffers"]],
        losses=[Loss(**raw) for raw in report["losses"]],
        timeline=[
            Execution(sites[site], api, core, Pipe(pipe), visit) for site, api, core, pipe, visit in report["timeline"]
        ],
        written=frozenset(report["written"]),
        transfers=transfers,
        log=report["log"],
        stores_again=report["stores_again"],
        stores=[Transfer(sites[site], *fields) for site, *fields in report.get("stores", ())],
        finished_cores=frozenset(report.get("finished_cores", ())),
    )


class Symbolizer:
    """Finds the user's lines behind code addresses. Frames in any other file, such as our headers, are left out.

    So are those in a library of instructions, which the user calls like the API itself.
    """

    def __init__(self, source_files: Collection[str]) -> None:
        self._source_files = source_files
        self._lines: dict[str, dict[int, list[Location]]] = defaultdict(dict)  # by library, and then by offset

    def symbolize(self, launches: Iterable[Launch]) -> None:
        """Fills in the `frames` of the launches' sites."""
        by_library: dict[str, list[Site]] = defaultdict(list)
        for launch in launches:
            by_library[launch.library] += launch.sites
        for library, sites in by_library.items():
            known = self._lines[library]
            self._look_up(library, sorted({offset for site in sites for offset in site.offsets} - known.keys()))
            for site in sites:
                frames = tuple(line for offset in site.offsets for line in known[offset])
                site.frames = tuple(line for line in frames if not is_of_a_library(line.file)) or frames

    def _look_up(self, library: str, offsets: list[int]) -> None:
        if not offsets:
            return
        # -a prints each address, and -i then one line for every function inlined there.
        command = ["addr2line", "-a", "-i", "-e", library]
        request = "".join(f"{offset:#x}\n" for offset in offsets).encode()
        answer = subprocess.run(command, input=request, capture_output=True, check=True).stdout
        lines: list[Location] = []
        for text in os.fsdecode(answer).splitlines():
            if text.startswith("0x"):
                lines = self._lines[library][int(text, 16)] = []
                continue
            path, _, number = text.partition(" (discriminator")[0].rpartition(":")
            path = os.path.normpath(path.removeprefix(_BUILD_ROOT))
            if path in self._source_files and number.isdigit() and int(number):
                lines.append(Location(path, int(number)))
