"""What g++ lets through and Clang refuses. The device compiler is a Clang."""

import re
from dataclasses import dataclass

from ....core.finding import Location
from ....core.operator import Sources
from ....instrument.cpp.syntax import parse
from .diagnostics import errors_in, places_of, source_named

# g++ only warns of these. Under -fpermissive it names that option for each error that it has let go.
_REFUSED = ("-Wnarrowing", "-fpermissive", "-Wpointer-arith", "-Wregister")
_WARNING = re.compile(r"^([^:\n]+):(\d+):(\d+): warning: (.*) \[(-[\w-]+)\]$", re.MULTILINE)
_TARGET_TYPE = re.compile(r" to '(?P<written>[^']+)'(?: \{aka '(?P<underlying>[^']+)'\})?$")
_FIXED_WIDTH_NAMES = {
    "signed char": "int8_t",
    "short int": "int16_t",
    "int": "int32_t",
    "long int": "int64_t",
    "unsigned char": "uint8_t",
    "short unsigned int": "uint16_t",
    "unsigned int": "uint32_t",
    "long unsigned int": "uint64_t",
}
# From this release on, g++ counts columns as they are displayed unless it is asked for bytes.
_FIRST_WITH_DISPLAY_COLUMNS = 11


@dataclass(frozen=True)
class Refusal:
    """An error of g++, or a warning that is an error to Clang."""

    location: Location
    column: int  # in bytes, from 1
    option: str
    message: str  # in g++'s words
    narrowed_to: str | None = None  # the type that a value in braces must be cast to


def checking_flags(compiler_major: int) -> list[str]:
    """Returns the flags with which g++ builds nothing, and prints its warnings in the form that is read here."""
    flags = ["-fsyntax-only", "-fno-diagnostics-show-caret", "-fdiagnostics-color=never", "-Wno-error=narrowing"]
    if compiler_major >= _FIRST_WITH_DISPLAY_COLUMNS:
        flags.append("-fdiagnostics-column-unit=byte")
    return flags


def refusals_in(output: str, sources: Sources) -> set[Refusal]:
    """Reads g++'s warnings about the user's own files, and its errors for types that no test has had built."""
    errors = errors_in(output)
    places = places_of(output, errors, sources)
    found = {Refusal(place, 0, "error", error["text"]) for error, place in zip(errors, places, strict=True) if place}
    for printed_path, line, column, message, option in _WARNING.findall(output):
        path = source_named(printed_path, sources)
        if path and option in _REFUSED:
            narrowed_to = _target_type(message) if option == "-Wnarrowing" else None
            found.add(Refusal(Location(path, int(line)), int(column), option, message, narrowed_to))
    return found


def is_overlooked(narrowing: Refusal, sources: Sources) -> bool:
    """Tells whether Clang lets it go, as it does in a template that assigns `{...}` to a class with constructors."""
    place = narrowing.location
    return any(
        node["right"].kind == "initializer_list" and node.spans(place) and node.enclosing("template_declaration")
        for node in parse(place.file, sources[place.file]).root.find("assignment_expression")
    )


def _target_type(warning: str) -> str | None:
    """Returns the type that a warning of narrowing ends with, as a kernel's author would write it."""
    match = _TARGET_TYPE.search(warning)
    if match is None:
        return None
    name = match["underlying"] or match["written"]
    return _FIXED_WIDTH_NAMES.get(name, name)
