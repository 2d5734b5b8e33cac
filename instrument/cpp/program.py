"""An operator's host and kernel sources as one program: its files, functions, variables and launches."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ...core.finding import Location
from ...core.operator import Operator, Sources, is_of_a_library
from .assignments import record_values
from .categories import TypedSymbolTable
from .launches import launches_in
from .sides import is_host_header, sides_of
from .symbols import Function
from .syntax import Call, SourceFile, parse


class Program(TypedSymbolTable):
    """One version of an operator's sources, parsed and connected."""

    def __init__(self, operator: Operator, sources: Sources, with_shared_headers: bool = False) -> None:
        """Headers outside the operator's folder are others' too, so code that edits leaves them out."""
        self.operator, self.sources = operator, sources
        sides = [sides_of(operator, path, data) for path, data in sources.items() if operator.owns(path)]
        self.host_files = [host for host, _ in sides if host]
        self.kernel_files = [kernel for _, kernel in sides if kernel]
        files = [file for pair in sides for file in pair if file]
        if with_shared_headers:
            for side in (self.kernel_files, self.host_files):
                for header in _headers_included_by(side, sources, {file.path for file in files}):
                    (self.host_files if is_host_header(header.data) else side).append(header)
                    files.append(header)
        super().__init__(files, self.host_files)
        self.launches = [launch for file in self.host_files for launch in launches_in(file.root)]
        record_values(self, files, self.launches)

    @cached_property
    def kernel_calls(self) -> list[Call]:
        """Every call in a function on the kernel's side."""
        return [call for file in self.kernel_files for call in file.root.calls() if self.function_of(call.node)]

    def host_calls(self) -> Iterator[Call]:
        """Yields the calls of host code, those of the operator's own files first. A binding may lie elsewhere."""
        for file in self.host_files:
            yield from file.root.calls()
        for path, data in self.sources.items():
            if self.operator.owns(path):
                continue
            for file in sides_of(self.operator, path, data):
                if file:
                    yield from file.root.calls()

    def call_at(self, location: Location | None, *names: str) -> Call | None:
        """Returns the kernel's call on that line with one of these names."""
        if location is None:
            return None
        return next((call for call in self.kernel_calls if call.name in names and call.node.spans(location)), None)

    def callers(self, function: Function) -> list[Call]:
        """Returns the kernel's calls of any function with this one's name."""
        return self._calls_by_name.get(function.name, [])

    @cached_property
    def _calls_by_name(self) -> dict[str, list[Call]]:
        found = defaultdict(list)
        for call in self.kernel_calls:
            found[call.name].append(call)
        return found


def _headers_included_by(files: list[SourceFile], sources: Sources, known: set[str]) -> list[SourceFile]:
    """Returns what these files include, directly or not, leaving out the paths that are known already."""
    reached, seen = list(files), set(known)
    for file in reached:  # which grows meanwhile
        for included in file.includes:
            for path in sources:
                if path not in seen and _is_named(path, included) and not is_of_a_library(path):
                    seen.add(path)
                    reached.append(parse(path, sources[path]))
    return reached[len(files) :]


def _is_named(path: str, included: str) -> bool:
    """Tells whether an `#include` of that name could mean this path."""
    return f"/{path}".endswith("/" + included.rpartition("../")[2].removeprefix("./"))
