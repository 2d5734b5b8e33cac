"""A hazard, with what it takes to name its lines, buffers and tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....core.finding import Finding, Location, Related
from ....core.trace import Hazard, Launch, Site
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program


@dataclass
class Subject:
    program: Program
    launch: Launch
    hazard: Hazard

    def place(self, site: Site | None) -> Location:
        """A site without a line of the user's is put on the kernel's first line."""
        return (site and site.location) or Location(self.program.kernel_files[0].path, 1)

    def buffer(self, site: Site | None) -> str:
        place = self.place(site)
        names = ("InitBuffer", "InitBufPool") if site else ()
        calls = [c for c in self.program.kernel_calls if c.name in names and c.arguments and c.node.spans(place)]
        # Line tables have no columns, but calls on one line run from left to right.
        on_line = [buffer.site for buffer in self.launch.buffers if buffer.site.location == place]
        position = on_line.index(site) if site and site in on_line else 0
        return calls[position % len(calls)].arguments[0].code if calls else "its buffer"

    def api(self, site: Site | None) -> str:
        return next((use.api for use in self.launch.instructions if use.site is site), "the access")

    @property
    def tensor(self) -> str:
        copy = next((c for c in api.copies(self.program) if c.call.node.spans(self.place(self.hazard.site))), None)
        call = self.program.call_at(self.hazard.site.location, "SetValue", "GetValue")
        variable = self.program.base_of(node) if (node := copy.gm if copy else call and call.receiver) else None
        return f"the tensor behind {variable.name}" if variable else "its tensor"

    def related(self, site: Site | None, message: str) -> list[Related]:
        """Nothing for the hazard's own line."""
        elsewhere = site and site.location and site.location != self.hazard.site.location
        return [Related(self.place(site), message)] if elsewhere else []

    def finding(self, kind: str, message: str, *evidence: str, related: Sequence[Related] = ()) -> Finding:
        hazard = self.hazard
        seen = f"First seen on core {hazard.core}" + f", tile {hazard.tile}" * (hazard.tile >= 0)
        seen += f"; {hazard.occurrences} times in this launch." if hazard.occurrences > 1 else "."
        severity = "error" if hazard.is_error else "note" if hazard.is_note else "warning"
        return Finding(kind, severity, self.place(hazard.site), message, (*evidence, seen), tuple(related))
