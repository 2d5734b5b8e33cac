"""Reads the engine's launch reports, and turns their code addresses into the user's lines."""

import os
import subprocess
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from ...core.finding import Location
from ...core.trace import Buffer, Hazard, Instruction, Launch, Site, Transfer

_BUILD_ROOT = "/project/"


def _read_host_hazards(report: dict[str, Any]) -> list[Hazard]:
    """Host code has no line table. The facts say where the mistake is, and so tell one from another."""
    hazards = {}
    for note in report.get("host_hazards", ()):
        place = [note["facts"].get(name) for name in ("file", "line", "written", "parameter", "cause", "key")]
        key = zlib.crc32(repr(place).encode())
        hazards.setdefault((note["kind"], key), Hazard(note["kind"], Site(key, ()), None, 0, -1, 1, note["facts"]))
    return list(hazards.values())


def read_launch(report: dict[str, Any]) -> Launch:
    if "kernel" not in report:  # the call was refused before any launch
        return Launch("", 0, hazards=_read_host_hazards(report))
    sites = [Site(site["key"], tuple(site["offsets"])) for site in report["sites"]]

    def site(index: int) -> Site | None:
        return sites[index] if index >= 0 else None

    def resolved(facts: dict[str, Any]) -> dict[str, Any]:
        named = {key: site(facts[key]) for key in ("buffer", "neighbour", "site") if key in facts}
        return facts | named | ({"waits": list(map(resolved, facts["waits"]))} if "waits" in facts else {})

    hazards = _read_host_hazards(report)
    for raw in report["hazards"]:
        where = site(raw["site"]) or Site(0, ()), site(raw["other_site"]), raw["core"], raw["tile"]
        fatal = raw["kind"] == report["fault"]
        hazards.append(Hazard(raw["kind"], *where, raw["occurrences"], resolved(raw["facts"]), fatal))
    return Launch(
        kernel=report["kernel"].partition("@")[0],  # a registered operator has one for each choice of types
        blocks=report["blocks"],
        threads=report["threads"],
        storing_cores=report["storing_cores"],
        stored_bytes=report["stored_bytes"],
        auto_sync=report["auto_sync"],
        mixed=report["mixed"],
        reads_poison=any(hazard.kind == "poison-read" for hazard in hazards),
        allocations=[argument.get("allocation") for argument in report["arguments"]],
        allocation_bytes={each["allocation"]: each["size"] for each in report["arguments"] if "allocation" in each},
        sites=sites,
        hazards=[hazard for hazard in hazards if hazard.kind != "poison-read"],
        instructions=[
            Instruction(**use | {"site": sites[use["site"]], "buffers": tuple(map(site, use["buffers"]))})
            for use in report["instructions"]
        ],
        buffers=[Buffer(**raw | {"site": sites[raw["site"]]}) for raw in report["buffers"]],
        written=frozenset(report["written"]),
        transfers=[Transfer(sites[row[0]], *row[1:]) for row in report["transfers"]] if "transfers" in report else None,
        log=report["log"],
    )


class Symbolizer:
    def __init__(self, library: Path, source_files: Collection[str]) -> None:
        self._library, self._source_files = library, source_files
        self._lines: dict[int, list[Location]] = {}

    def symbolize(self, launches: Iterable[Launch]) -> None:
        sites = [site for launch in launches for site in launch.sites]
        self._look_up(sorted({offset for site in sites for offset in site.offsets} - self._lines.keys()))
        for site in sites:
            site.frames = tuple(line for offset in site.offsets for line in self._lines[offset])

    def _look_up(self, offsets: list[int]) -> None:
        if not offsets:
            return
        # -a prints each address, and -i then one line for every function inlined there.
        command = ["addr2line", "-a", "-i", "-e", self._library]
        request = "".join(f"{offset:#x}\n" for offset in offsets).encode()
        lines: list[Location] = []
        for text in os.fsdecode(
            subprocess.run(command, input=request, capture_output=True, check=True).stdout
        ).splitlines():
            if text.startswith("0x"):
                lines = self._lines[int(text, 16)] = []
                continue
            path, _, number = text.partition(" (discriminator")[0].rpartition(":")
            path = os.path.normpath(path.removeprefix(_BUILD_ROOT))
            if path in self._source_files and number.isdigit() and int(number):
                lines.append(Location(path, int(number)))
