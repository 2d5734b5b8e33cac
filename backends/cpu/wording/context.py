"""A hazard, with what it takes to name its lines, buffers and tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....core.cores import block_index, core_label, is_cube_beside_vectors
from ....core.finding import Finding, Location, Related, Severity
from ....core.messages import Message, say, verbatim
from ....core.trace import Hazard, Launch, Site
from ....instrument.ascendc import api, cube
from ....instrument.cpp.flow import backward_slice
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import CASTS, Node

_SETS_UP_A_BUFFER = ("InitBuffer", "InitBufPool")


@dataclass
class HazardContext:
    """One hazard, in its launch and in the sources that were run."""

    program: Program
    launch: Launch
    hazard: Hazard

    @property
    def severity(self) -> Severity:
        if self.hazard.is_error:
            return "error"
        return "note" if self.hazard.is_note else "warning"

    def place(self, site: Site | None) -> Location:
        """Returns the site's line. A site without a line of the user's is put on the kernel's first line."""
        if site and site.location:
            return site.location
        return Location(self.program.kernel_files[0].path, 1)

    def place_beside(self, site: Site | None, other: Site | None) -> Location:
        """Returns the site's line or, if that is in a header of many operators, the call that leads there.

        That call is in the innermost function which leads to both sites, where an event between them belongs.
        """
        if site is None or other is None or not self._is_in_shared_header(site):
            return self.place(site)
        pairs = zip(reversed(site.frames), reversed(other.frames), strict=False)
        return next((own for own, others in pairs if own != others), self.place(site))

    def _is_in_shared_header(self, site: Site) -> bool:
        return site.location is not None and not self.program.operator.owns(site.location.file)

    def _caller(self) -> list[Related]:
        """A line of a shared header serves many callers, so the nearest one in another file is named too."""
        site = self.hazard.site
        callers = [frame for frame in site.frames if frame.file != site.frames[0].file]
        return [Related(callers[0], say("called from here"))] if callers and self._is_in_shared_header(site) else []

    def buffer_name(self, site: Site | None) -> str | None:
        """Returns the user's name for the buffer that is set up at this site, if it can be found."""
        if site is None:
            return None
        place = self.place(site)
        calls = [
            call
            for call in self.program.kernel_calls
            if call.name in _SETS_UP_A_BUFFER and call.arguments and call.node.spans(place)
        ]
        if not calls:
            return None
        # Line tables have no columns, but calls on one line run from left to right.
        on_line = [buffer.site for buffer in self.launch.buffers if buffer.site.location == place]
        position = on_line.index(site) if site in on_line else 0
        return calls[position % len(calls)].arguments[0].code

    def buffer(self, site: Site | None) -> Message:
        """Names the buffer that is set up at this site."""
        name = self.buffer_name(site)
        return say("its buffer") if name is None else verbatim(name)

    def memory(self, site: Site | None, space: str) -> Message:
        """Names the buffer that is set up at this site or, for a fixed address in the cube, its memory."""
        return self.buffer(site) if site or space == "UB" else verbatim(space)

    def core_in_group(self, core: int, opens_sentence: bool = False) -> Message:
        """Names a core by its kind and, for one of two lanes, its place in its group."""
        index = block_index(core)
        if is_cube_beside_vectors(core) or not self.launch.lanes:
            return say("Cube core {index}", index=index) if opens_sentence else say("cube core {index}", index=index)
        if self.launch.lanes == 1:
            return (
                say("Vector core {index}", index=index) if opens_sentence else say("vector core {index}", index=index)
            )
        block, lane = divmod(index, self.launch.lanes)
        if opens_sentence:
            return say("Vector core {index} (lane {lane} of block {block})", index=index, lane=lane, block=block)
        return say("vector core {index} (lane {lane} of block {block})", index=index, lane=lane, block=block)

    def api_name(self, site: Site | None) -> str | None:
        """Returns what the engine calls the instruction at this site."""
        return next((use.api for use in self.launch.instructions if use.site is site), None)

    @property
    def tensor(self) -> Message:
        """Names the tensor in GM that the hazard's own line accesses."""
        # A Matmul object reads tensors in the call that gives its result, and that call names none of them.
        in_object = self.program.call_at(self.hazard.site.location, *cube.OBJECT_RESULTS, "Iterate")
        if in_object and self.hazard.facts.get("write") is False:
            return self._operand_of_object()
        operand = self._operand_in_gm()
        variable = self.program.base_of(operand) if operand else None
        return say("the tensor behind {name}", name=variable.name) if variable else say("its tensor")

    def related(self, site: Site | None, message: Message) -> list[Related]:
        """Returns the site as a related line. There is none for an unknown line, or for the hazard's own."""
        if site is None or site.location in (None, self.hazard.site.location):
            return []
        return [Related(self.place(site), message)]

    def finding(self, message: Message, *evidence: Message, related: Sequence[Related] = ()) -> Finding:
        """Returns the finding that the registry gives this hazard, on its own line, with where it was first seen."""
        return Finding(
            self.hazard.kind.finding,
            self.severity,
            self.place(self.hazard.site),
            message,
            evidence=(*evidence, self._first_seen()),
            related=(*related, *self._caller()),
        )

    def chosen_at(self, site: Site | None) -> Location:
        """Returns the line that chose the range of a copy: its own, or the call of a helper that only passes it on."""
        place = self.place(site)
        copy = next((copy for copy in api.copies(self.program) if copy.call.node.spans(place)), None)
        function = self.program.function_of(copy.call.node) if copy else None
        if site is None or copy is None or function is None or len(site.frames) < 2:
            return place
        if self.program.base_of(copy.gm) not in function.parameters or copy.length is None:
            return place
        inside = filter(function.node.contains, backward_slice(self.program, [copy.gm, copy.length]))
        return place if any(map(_does_more_than_scale, inside)) else site.frames[1]

    def _operand_of_object(self) -> Message:
        allocation = self.hazard.facts.get("allocation")
        parameter = self.launch.allocations.index(allocation) if allocation in self.launch.allocations else None
        given = cube.given_to_object(self.program, parameter) if allocation else None
        variable = self.program.base_of(given.arguments[0]) if given else None
        return say("the tensor behind {name}", name=variable.name) if variable else say("an operand of the product")

    def _operand_in_gm(self) -> Node | None:
        place = self.place(self.hazard.site)
        for access in api.gm_accesses(self.program):
            if access.call.node.spans(place):
                return access.gm
        call = self.program.call_at(self.hazard.site.location, "SetValue", "GetValue")
        return call.receiver if call else None

    def _first_seen(self) -> Message:
        core, tile, times = core_label(self.hazard.core), self.hazard.tile, self.hazard.occurrences
        if tile >= 0 and times > 1:
            return say(
                "First seen on core {core}, tile {tile}; {times} times in this launch.",
                core=core,
                tile=tile,
                times=times,
            )
        if tile >= 0:
            return say("First seen on core {core}, tile {tile}.", core=core, tile=tile)
        if times > 1:
            return say("First seen on core {core}; {times} times in this launch.", core=core, times=times)
        return say("First seen on core {core}.", core=core)


def _does_more_than_scale(expression: Node) -> bool:
    has_call = any(call.name not in CASTS for call in expression.calls())
    return has_call or any(node.operator != "*" for node in expression.find("binary_expression"))
