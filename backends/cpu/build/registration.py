"""Learns what host code registers: its OpDefs and its tiling structures.

As in the vendor's build, the registrations are run, and not read.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ....core.errors import BuildError
from ....core.messages import say
from ...runner.cache import digest
from ..runtime import Runtime
from .linking import cache_keys_of, first_lines, object_of_glue, stubs_for_missing_functions

# The host code may print as well, so the description is the last line.
_MAIN = """\
#include "ascend_emu/host_abi.h"
extern "C" const char* ascend_emu_describe();
int main() { __builtin_printf("\\n%s", ascend_emu_describe()); }
"""
# Host code may refer to anything that this small program never calls.
_IGNORE_UNRESOLVED = "-Wl,--unresolved-symbols=ignore-all,--export-dynamic,-z,lazy,--allow-multiple-definition"


class OpParameter(TypedDict):
    """An input or an output of an OpDef."""

    name: str


class TemplateInstance(TypedDict):
    """One choice of a templated entry's arguments. A type is given by its number."""

    key: int
    values: list[int]


class OpDefinition(TypedDict):
    """An OpDef."""

    name: str
    chips: list[str]
    inputs: list[OpParameter]
    outputs: list[OpParameter]
    combinations: list[list[int]]  # each gives the number of a type to every input and output
    formats: list[list[int]]  # the same for their formats
    instances: list[TemplateInstance]


class TilingField(TypedDict):
    """A member of a tiling structure."""

    name: str
    type: str
    length: int  # 0 unless it is an array


class TilingStructure(TypedDict):
    """A structure that the tiling-data macros have declared."""

    name: str
    fields: list[TilingField]


class Registrations(TypedDict):
    """The parts of what the emulator's `ascend_emu_describe` returns that a build needs."""

    operators: list[OpDefinition]
    structures: list[TilingStructure]
    classes: dict[str, str]  # the tiling structure for `Name`, or for one tiling key of it as `Name_KEY`


def run_registrations(runtime: Runtime, objects: Sequence[Path]) -> Registrations:
    """Links the host objects into a program that only prints what they have registered, and runs it."""

    def make(folder: Path) -> None:
        program = folder / "describe"
        ours = [part.result() for part in (runtime.framework, runtime.host_runtime, runtime.engine)]
        stubs = stubs_for_missing_functions(runtime, objects, ours[:1])
        arguments = [object_of_glue(runtime, _MAIN + stubs), *objects, *ours, _IGNORE_UNRESOLVED, "-o", program]
        status, output, errors = runtime.compile(arguments)
        if status == 0:
            status, output, errors = runtime.children.run([program])
            program.unlink()
        if status:
            reason = first_lines(errors) or say("it ended with status {status}", status=status)
            raise BuildError(say("The host code could not register its operator: {reason}", reason=reason), errors)
        (folder / "described.json").write_text(output.rpartition("\n")[2], encoding="utf-8")

    key = digest([runtime.host_key, *cache_keys_of([runtime.framework.result(), *objects])])
    return json.loads((runtime.cache.get("description", key, make) / "described.json").read_bytes())
