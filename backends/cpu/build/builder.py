"""Builds an operator's kernels and host code as two libraries."""

import re
from collections.abc import Sequence, Set
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....core.chips import Chip
from ....core.errors import NotChecked
from ....core.operator import KernelEntry, Operator, Sources, Unit
from ....instrument.cpp.program import Program
from ..runtime import Runtime
from .chip_flags import kernel_flags_for
from .compiling import Compilation, Compiler
from .foreign import refuse_foreign_kernels
from .kernel_types import may_use_cube_cores, refuse_cube_work
from .linking import link_host, link_kernels
from .scanning import Scanner
from .strictness import Refusal, refusals_in
from .tiling_keys import TilingKeys
from .variants import Variant, describe, variants_of

_LAUNCH_HEADER = """#pragma once
#include "ascend_emu_host/acl.h"
#include "ascend_emu/value.h"
template <typename... Arguments>
uint32_t aclrtlaunch_{0}(uint32_t blocks, aclrtStream, const Arguments&... arguments) {{
    return ascend_emu::launch_with("{0}", blocks, arguments...);
}}
"""
# Host functions in a kernel's file are called from the other library.
_EXPORTING = ("-fvisibility=default", "-fno-semantic-interposition")
# The variants of one kernel give the same names to different classes, so none may be shared between objects.
_SELF_CONTAINED = ("-fwhole-program",)
# Braces with a name and no statement in them. A kernel without any is spared a second reading.
_BRACED_VALUES = re.compile(rb"\{(?=[^;{}]*[A-Za-z_])[^;{}]*(?:\}|,\s*\{)")


@dataclass(frozen=True)
class Libraries:
    kernels: Path
    host: Path


class Builder:
    def __init__(self, runtime: Runtime, operators: Sequence[Operator], chip: Chip) -> None:
        self._device_macros = kernel_flags_for(chip)
        self._runtime, self._operators = runtime, operators
        self._scanner = Scanner(runtime, project := operators[0].project)
        self._hosts = tuple(dict.fromkeys(unit for o in operators for unit in (*o.hosts, *o.registrations)))
        self._scans = {unit: self._scanner.scan(unit) for unit in self._hosts}
        self._registered = [operator for operator in operators if operator.has_op_def]
        self._entries: dict[Unit, list[str]] = {}  # of the kernel files that are compiled once
        for operator in operators:
            self._find_entries(operator)
        kernels = (*self._entries, *(unit for operator in self._registered for unit in operator.kernels))
        self._scans |= {unit: self._scanner.scan(unit, self._device_macros) for unit in kernels}
        paths = sorted({path for scan in self._scans.values() for path in scan.files})
        self.sources: Sources = {path: (project / path).read_bytes() for path in paths}
        self._compiler = Compiler(runtime, chip, self._scans, next((o.module for o in operators if o.module), ""))
        self._launching = {u for o in operators if o.entry is KernelEntry.DIRECT for u in o.kernels}
        if self._registered:
            _ = runtime.framework

    def build(self, sources: Sources) -> Libraries:
        try:
            libraries = self._build(sources)
        except NotChecked:
            for operator in self._operators if sources == self.sources else ():
                refuse_foreign_kernels(Program(operator, sources, with_shared_headers=True))
            raise
        if sources == self.sources and any(map(may_use_cube_cores, sources.values())):
            for operator in self._operators:
                refuse_cube_work(Program(operator, sources))
        return libraries

    def refusals(self, sources: Sources, files: Set[str]) -> set[Refusal]:
        """Lists what Clang would refuse in the units that read any of these files."""
        wanted = [one for one in self._compilations(sources) if not files.isdisjoint(self._scans[one.unit].files)]
        return refusals_in("".join(self._runtime.pool.map(self._compiler.warnings, wanted)), sources)

    def kernel_narrowings(self, sources: Sources) -> list[Refusal]:
        """Lists the braced values that the device compiler would refuse. One variant of a kernel stands for all."""
        kernels = {one.unit: one for one in self._compilations(sources) if one.unit not in self._hosts}
        wanted = [one for one in kernels.values() if any(map(_BRACED_VALUES.search, one.files.values()))]
        found = refusals_in("".join(self._runtime.pool.map(self._compiler.warnings, wanted)), sources)
        return sorted((refusal for refusal in found if refusal.narrowed_to), key=lambda refusal: refusal.location)

    def _compilations(self, sources: Sources) -> list[Compilation]:
        compilations = self._compiler.recorded = []
        try:
            self._build(sources)
        finally:
            self._compiler.recorded = None
        return compilations

    def _build(self, sources: Sources) -> Libraries:
        runtime, submit = self._runtime, self._runtime.pool.submit
        plain = [unit for unit in self._hosts if not self._needs_torch(unit)]
        hosts = {unit: submit(self._host_object, unit, sources) for unit in plain}
        kernels = [submit(self._kernel_object, unit, sources) for unit in self._entries]
        if runtime.precompiled_header.done():
            hosts |= {unit: submit(self._host_object, unit, sources) for unit in self._hosts if unit not in hosts}
        keys: dict[str, Future[TilingKeys]] = {}
        for operator in self._registered:
            (unit,) = operator.kernels
            described = describe(runtime, [hosts[host].result() for host in operator.hosts if host in plain])
            for variant in self._variants(operator, sources, described):
                kernels.append(
                    submit(self._compiler.kernel, unit, sources, variant.before, variant.after, _SELF_CONTAINED)
                )
                keys |= dict.fromkeys(variant.kernels, submit(self._tiling_keys, unit, sources, variant))
        # A mistake in a kernel shows in a second, so nobody waits for torch's headers to learn of it.
        kernel_objects = [future.result() for future in kernels]
        if len(hosts) < len(self._hosts):
            runtime.precompiled_header.result()
            hosts |= {unit: submit(self._host_object, unit, sources) for unit in self._hosts if unit not in hosts}
        options = ["-Wl,--wrap=exit"] * any(operator.is_program for operator in self._operators)
        kernel_library = link_kernels(runtime, kernel_objects, options)
        objects = [hosts[unit].result() for unit in self._hosts] + [
            runtime.framework.result() for _ in self._registered[:1]
        ]
        exporting = [path for unit, path in zip(self._entries, kernel_objects, strict=False) if unit in self._launching]
        built = {kernel: future.result() for kernel, future in keys.items()}
        return Libraries(kernel_library, link_host(runtime, objects, exporting, options, self._definitions, built))

    @property
    def _definitions(self) -> list[str]:
        return [operator.definitions[0] for operator in self._registered if operator.definitions]

    def _needs_torch(self, unit: Unit) -> bool:
        is_extension = any(operator.host_needs_torch and unit in operator.units for operator in self._operators)
        return is_extension or self._scans[unit].needs_torch

    def _find_entries(self, operator: Operator) -> None:
        """Which kernel file defines each kernel that is launched by its name. Entry points may come out of macros."""
        if operator.has_op_def:
            if not operator.kernels:
                raise NotChecked(f"{operator.path_of('op_kernel')} has no file with a __global__ function.")
            return
        wanted = sorted({name for unit in operator.hosts for name in self._scans[unit].launch_headers})
        if operator.entry is KernelEntry.DIRECT:
            self._entries |= {unit: [] for unit in operator.kernels if unit not in self._entries}
        elif not wanted:
            raise NotChecked(
                f"The host code of {operator.name} has no OpDef, and launches no kernel through EXEC_KERNEL_CMD or "
                "ACLRT_LAUNCH_KERNEL. Check that the project's root is the folder given to --project."
            )
        is_plain = len(operator.kernels) == 1 or not wanted
        defined = (
            {}
            if is_plain
            else {unit: self._scanner.entry_names(unit, self._device_macros) for unit in operator.kernels}
        )
        for name in wanted:
            homes = [unit for unit in operator.kernels if is_plain or name in defined[unit]]
            if not homes:
                raise NotChecked(
                    f"The host launches the kernel {name}, but no file in {operator.path_of('op_kernel')} that can be "
                    "preprocessed here defines it. Check its name, and the headers that its file includes."
                )
            if name not in self._entries.setdefault(homes[0], []):
                self._entries[homes[0]].append(name)

    def _kernel_object(self, unit: Unit, sources: Sources) -> Path:
        entries = "".join(f"ASCEND_EMU_ENTRY({name})\n" for name in self._entries[unit])
        return self._compiler.kernel(unit, sources, "", entries, _EXPORTING * (unit in self._launching))

    def _variants(self, operator: Operator, sources: Sources, described: dict[str, Any]) -> list[Variant]:
        (unit,) = operator.kernels
        texts = (sources[path] for path in self._scans[unit].files)
        text = b"".join(unit.code_in(data) for data in texts)
        return variants_of(operator, Program(operator, self.sources), text, described)

    def _tiling_keys(self, unit: Unit, sources: Sources, variant: Variant) -> TilingKeys:
        if variant.template_keys is not None:
            return TilingKeys(variant.template_keys)
        return self._compiler.tiling_keys(unit, sources, variant.before)

    def _host_object(self, unit: Unit, sources: Sources) -> Path:
        scan = self._scans[unit]
        headers = {f"aclrtlaunch_{name}.h": _LAUNCH_HEADER.format(name) for name in scan.launch_headers}
        declared = "".join(f"ASCEND_EMU_DECLARE_OPERATOR({name})\n" for name in self._definitions)
        for name in (name for name in scan.outside if name.startswith("aclnn_") and "/" not in name and declared):
            headers[name] = '#include "operators.h"\n'
            headers["operators.h"] = f'#pragma once\n#include "ascend_emu_host/aclnn.h"\n{declared}'
        return self._compiler.host(unit, sources, headers, self._needs_torch(unit))
