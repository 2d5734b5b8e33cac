"""Holds a patch to the device compiler's rules, which are stricter than those of the g++ that the emulator uses."""

import difflib
from collections import Counter
from collections.abc import Iterable

from ....backends.cpu.backend import CpuBackend
from ....backends.cpu.build.strictness import Refusal
from ....core.errors import BuildError
from ....core.finding import Location
from ....core.operator import Sources
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, apply, original_location
from ....phases.repair.proof.challenges import Attack
from ....phases.repair.proof.checks import Criterion
from ....phases.review.review import refused_on_device
from ....phases.review.subject import ReviewSubject


class DeviceRules:
    """Only what the patch adds counts against it. The rest is how the user's code was, and builds for them."""

    def __init__(self, backend: CpuBackend) -> None:
        self._backend = backend

    def with_casts(self, sources: Sources) -> Sources:
        """Writes out each conversion that the patch has put in braces. g++ made the same ones unasked."""
        program = Program(self._backend.operator, sources)
        casts = {
            element: refusal.narrowed_to
            for refusal in self._added(sources)
            if refusal.narrowed_to
            for element in self._narrowed(program, refusal)
        }
        edits = []
        for node, name in sorted(casts.items(), key=lambda entry: (entry[0].start, -entry[0].end)):
            is_wrapped = node.kind == "parenthesized_expression"
            edits.append(
                Edit(node.file.path, node.start, node.start, f"static_cast<{name}>{'' if is_wrapped else '('}")
            )
            edits.append(Edit(node.file.path, node.end, node.end, "" if is_wrapped else ")"))
        if not edits:
            return sources
        try:
            self._backend.build(cast := apply(sources, edits))
        except BuildError:
            return sources
        return cast

    def attack(self, sources: Sources) -> Attack:
        for refusal in self._added(sources):
            detail = f"Clang would refuse {self._original(refusal.location, sources).short}: {refusal.message}"
            return Attack(Criterion.DEVICE_COMPILER.failed(detail))
        before, after = (
            refused_on_device(ReviewSubject(self._backend.operator, version, {}, self._backend.chip))
            for version in (self._backend.sources, sources)
        )
        known = {finding.location for finding in before}
        for finding in after:
            if (place := self._original(finding.location, sources)) not in known:
                return Attack(Criterion.DEVICE_COMPILER.failed(f"at {place.short}: {finding.message}"))
        return Attack(
            Criterion.DEVICE_COMPILER.passed("g++ and the review find nothing new that it is known to refuse")
        )

    def _added(self, sources: Sources) -> list[Refusal]:
        """Lists the refusals on each line that has more of a kind than it had."""
        original = self._backend.sources
        changed = {path for path in sources if sources[path] != original[path]}
        if not (after := self._backend.refusals(sources, changed)):
            return []
        had = _counted((refusal.location, refusal) for refusal in self._backend.refusals(original, changed))
        places = {refusal: self._original(refusal.location, sources) for refusal in after}
        more = _counted((place, refusal) for refusal, place in places.items()) - had
        added = (refusal for refusal, place in places.items() if (place, refusal.option) in more)
        return sorted(added, key=lambda refusal: (refusal.location, refusal.column, refusal.message))

    def _original(self, location: Location, sources: Sources) -> Location:
        return original_location(location, self._backend.sources, sources)

    def _narrowed(self, program: Program, refusal: Refusal) -> list[Node]:
        """Finds the value in braces. Where g++ points at the whole list, it is the one that the patch wrote."""
        place = refusal.location
        files = [file for file in (*program.kernel_files, *program.host_files) if file.path == place.file]
        lists = (node for file in files for node in file.root.find("initializer_list") if node.spans(place))
        values = (n["value"] if n.kind == "initializer_pair" else n for braces in lists for n in braces.children)
        elements = [node for node in values if node.kind != "initializer_list"]
        lines = program.sources[place.file].split(b"\n")
        offset = sum(len(line) + 1 for line in lines[: place.line - 1]) + refusal.column - 1
        if around := [node for node in elements if node.start <= offset < node.end]:
            return [min(around, key=lambda node: node.end - node.start)]
        old = self._backend.sources[place.file].split(b"\n")[self._original(place, program.sources).line - 1]
        start = offset - refusal.column + 1
        steps = difflib.SequenceMatcher(None, old, lines[place.line - 1], autojunk=False).get_opcodes()
        written = [(start + first, start + last) for tag, _, _, first, last in steps if tag != "equal"]
        return [node for node in elements if any(first <= node.end and node.start <= last for first, last in written)]


def _counted(refusals: Iterable[tuple[Location, Refusal]]) -> Counter[tuple[Location, str]]:
    """A template is warned about once for each of its types, at the same place."""
    distinct = {(place, refusal.option, refusal.location, refusal.column) for place, refusal in refusals}
    return Counter((place, option) for place, option, *_ in distinct)
