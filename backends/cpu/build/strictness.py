"""What g++ lets through and Clang refuses. The device compiler is a Clang."""

import os
import re
from dataclasses import dataclass

from ....core.finding import Location
from ....core.operator import Sources

# g++ only warns of these. Under -fpermissive it names that option for each error that it has let go.
_REFUSED = ("-Wnarrowing", "-fpermissive", "-Wpointer-arith", "-Wregister")
_WARNING = re.compile(r"^([^:\n]+):(\d+):(\d+): warning: (.*) \[(-[\w-]+)\]$", re.MULTILINE)
_TARGET_TYPE = re.compile(r" to '([^']+)'(?: \{aka '([^']+)'\})?$")
_FIXED_WIDTHS = {"signed char": "int8_t", "short int": "int16_t", "int": "int32_t", "long int": "int64_t"}
_FIXED_WIDTHS |= {"unsigned char": "uint8_t", "short unsigned int": "uint16_t", "unsigned int": "uint32_t"}
_FIXED_WIDTHS |= {"long unsigned int": "uint64_t"}


@dataclass(frozen=True)
class Refusal:
    location: Location
    column: int  # in bytes, from 1
    option: str
    message: str
    narrowed_to: str | None = None  # the type that a value in braces must be cast to


def checking_flags(compiler_major: int) -> list[str]:
    """From g++ 11, columns count what is displayed unless bytes are asked for."""
    flags = ["-fsyntax-only", "-fno-diagnostics-show-caret", "-fdiagnostics-color=never", "-Wno-error=narrowing"]
    return [*flags, "-fdiagnostics-column-unit=byte"] if compiler_major >= 11 else flags


def refusals_in(output: str, sources: Sources) -> set[Refusal]:
    """Reads g++'s warnings about the user's own files."""
    found = set()
    for path, line, column, message, option in _WARNING.findall(output):
        if option in _REFUSED and (file := os.path.normpath(path)) in sources:
            target = _TARGET_TYPE.search(message) if option == "-Wnarrowing" else None
            name = target and (target[2] or target[1])
            found.add(
                Refusal(Location(file, int(line)), int(column), option, message, _FIXED_WIDTHS.get(name or "", name))
            )
    return found
