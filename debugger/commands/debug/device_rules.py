"""Holds a patch to the device compiler's rules, which are stricter than those of the g++ that the emulator uses."""

import difflib
from collections import Counter
from collections.abc import Iterable

from ....backends.cpu.backend import CpuBackend
from ....backends.cpu.build.strictness import Refusal
from ....core.errors import BuildError
from ....core.finding import Finding, Location
from ....core.messages import say
from ....core.operator import Sources
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, apply, original_location
from ....phases.repair.proof.challenges import Attack
from ....phases.repair.proof.checks import Criterion
from ....phases.review.review import refused_on_device
from ....phases.review.subject import ReviewSubject


class DeviceRules:
    """The device compiler's view of a patch.

    Only what the patch adds counts against it. The rest is how the user's code was, and builds for them.
    """

    def __init__(self, backend: CpuBackend) -> None:
        self._backend = backend

    def begin(self, sources: Sources) -> None:
        """Has g++ read the patched sources on a spare core. What it says is kept in the cache."""
        self._backend.start(lambda: self._added(sources))

    def with_casts(self, sources: Sources) -> Sources:
        """Writes out each conversion that the patch has put in braces. g++ made the same ones unasked."""
        program = Program(self._backend.operator, sources)
        type_of: dict[Node, str] = {}
        for refusal in self._added(sources):
            if refusal.narrowed_to:
                type_of |= dict.fromkeys(self._narrowed_values(program, refusal), refusal.narrowed_to)
        if not type_of:
            return sources
        edits = []
        for value in sorted(type_of, key=lambda value: (value.start, -value.end)):
            edits += _cast(value, type_of[value])
        with_casts = apply(sources, edits)
        try:
            self._backend.build(with_casts)
        except BuildError:
            return sources
        return with_casts

    def attack(self, sources: Sources) -> Attack:
        """Fails a patch that adds something which g++ or the review knows the device compiler to refuse."""
        criterion = Criterion.DEVICE_COMPILER
        if added := self._added(sources):
            place = self._users_line(added[0].location, sources)
            detail = say("Clang would refuse {place}: {why}", place=place.short, why=added[0].message)
            return Attack(criterion.failed(detail))
        known = {finding.location for finding in self._refused_by_review(self._backend.sources)}
        for finding in self._refused_by_review(sources):
            place = self._users_line(finding.location, sources)
            if place not in known:
                return Attack(criterion.failed(say("at {place}: {why}", place=place.short, why=finding.message)))
        return Attack(criterion.passed(say("g++ and the review find nothing new that it is known to refuse")))

    def _refused_by_review(self, sources: Sources) -> list[Finding]:
        return refused_on_device(ReviewSubject(self._backend.operator, sources, {}, self._backend.chip))

    def _added(self, sources: Sources) -> list[Refusal]:
        """Lists the refusals on each line that has more of a kind than it had."""
        original = self._backend.sources
        changed = {path for path in sources if sources[path] != original[path]}
        after = self._backend.refusals(sources, changed)
        if not after:
            return []
        had = _count_by_line((refusal, refusal.location) for refusal in self._backend.refusals(original, changed))
        lines = {refusal: self._users_line(refusal.location, sources) for refusal in after}
        more = _count_by_line(lines.items()) - had
        added = [refusal for refusal, line in lines.items() if (line, refusal.option) in more]
        return sorted(added, key=lambda refusal: (refusal.location, refusal.column, refusal.option))

    def _users_line(self, location: Location, sources: Sources) -> Location:
        return original_location(location, self._backend.sources, sources)

    def _narrowed_values(self, program: Program, refusal: Refusal) -> list[Node]:
        """Finds the value in braces. Where g++ points at the whole list, it is the one that the patch wrote."""
        place = refusal.location
        values = _values_in_braces(program, place)
        lines = program.sources[place.file].split(b"\n")
        line_start = sum(len(line) + 1 for line in lines[: place.line - 1])
        pointed_at = line_start + refusal.column - 1
        if around := [value for value in values if value.start <= pointed_at < value.end]:
            return [min(around, key=lambda value: value.end - value.start)]

        old_lines = self._backend.sources[place.file].split(b"\n")
        old_line = old_lines[self._users_line(place, program.sources).line - 1]
        steps = difflib.SequenceMatcher(None, old_line, lines[place.line - 1], autojunk=False).get_opcodes()
        written = [(line_start + start, line_start + end) for tag, _, _, start, end in steps if tag != "equal"]
        return [value for value in values if any(start <= value.end and value.start <= end for start, end in written)]


def _cast(value: Node, type_name: str) -> list[Edit]:
    opening, closing = ("", "") if value.kind == "parenthesized_expression" else ("(", ")")
    path = value.file.path
    return [
        Edit(path, value.start, value.start, f"static_cast<{type_name}>{opening}"),
        Edit(path, value.end, value.end, closing),
    ]


def _values_in_braces(program: Program, place: Location) -> list[Node]:
    """Returns the elements of every initializer list that spans a line, but for those that are lists themselves."""
    values = []
    for file in (*program.kernel_files, *program.host_files):
        if file.path != place.file:
            continue
        for braces in file.root.find("initializer_list"):
            if braces.spans(place):
                values += [node["value"] if node.kind == "initializer_pair" else node for node in braces.children]
    return [value for value in values if value.kind != "initializer_list"]


def _count_by_line(refusals: Iterable[tuple[Refusal, Location]]) -> Counter[tuple[Location, str]]:
    """Counts refusals by the user's line and their kind. A template is warned about once for each of its types."""
    distinct = {(line, refusal.option, refusal.location, refusal.column) for refusal, line in refusals}
    return Counter((line, option) for line, option, *_ in distinct)
