"""Builds an operator's kernels and host code as two libraries."""

import re
from collections.abc import Iterable, Sequence, Set
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from ....core.chips import Chip
from ....core.errors import NotChecked
from ....core.operator import KernelEntry, Operator, Sources, Unit
from ....instrument.cpp.program import Program
from ..runtime import Runtime
from .chip_flags import kernel_flags_for
from .compiling import Compilation, UnitCompiler
from .entries import find_entries
from .foreign import refuse_foreign_kernels
from .kernel_types import may_use_cube_cores, refuse_cube_work
from .linking import link_host, link_kernels
from .registration import Registrations, run_registrations
from .scanning import Scanner
from .strictness import Refusal, refusals_in
from .tiling_keys import TilingKeys
from .variants import Variant, variants_of

# What the vendor's build generates for each kernel that is launched by its name.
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
# A program runs inside the worker, which its `exit` must not end.
_CATCH_EXIT = ("-Wl,--wrap=exit",)
# Braces with a name and no statement in them. A kernel without any is spared a second reading.
_BRACED_VALUES = re.compile(rb"\{(?=[^;{}]*[A-Za-z_])[^;{}]*(?:\}|,\s*\{)")


@dataclass(frozen=True)
class Libraries:
    """The two shared libraries of one version of the sources."""

    kernels: Path
    host: Path


class Builder:
    """Builds any version of some operators' sources. `sources` is the version that is in the project."""

    def __init__(self, runtime: Runtime, operators: Sequence[Operator], chip: Chip) -> None:
        """Finds the files that each unit reads. Nothing of the user's is compiled yet."""
        self._runtime = runtime
        self._operators = operators
        self._with_op_def = [operator for operator in operators if operator.has_op_def]
        project = operators[0].project
        scanner, device_macros = Scanner(runtime, project), kernel_flags_for(chip)

        self._hosts = tuple(dict.fromkeys(unit for one in operators for unit in (*one.hosts, *one.registrations)))
        self._scans = {unit: scanner.scan(unit) for unit in self._hosts}
        self._entries = find_entries(operators, self._scans, lambda unit: scanner.entry_names(unit, device_macros))
        kernels = [*self._entries, *(unit for operator in self._with_op_def for unit in operator.kernels)]
        self._scans |= {unit: scanner.scan(unit, device_macros) for unit in kernels}
        self._kernels_with_host_code = {
            unit for operator in operators if operator.entry is KernelEntry.DIRECT for unit in operator.kernels
        }

        paths = sorted({path for scan in self._scans.values() for path in scan.files})
        self.sources: Sources = {path: (project / path).read_bytes() for path in paths}
        module = next((operator.module for operator in operators if operator.module), "")
        self._compiler = UnitCompiler(runtime, chip, self._scans, module)
        if self._with_op_def:
            _ = runtime.framework  # starts its build

    def build(self, sources: Sources) -> Libraries:
        """Builds this version. The project's own is also refused here if it is for hardware that is not emulated."""
        if sources != self.sources:
            return self._build(sources)
        try:
            libraries = self._build(sources)
        except NotChecked:
            for operator in self._operators:
                refuse_foreign_kernels(Program(operator, sources, with_shared_headers=True))
            raise
        if any(map(may_use_cube_cores, sources.values())):
            for operator in self._operators:
                refuse_cube_work(Program(operator, sources))
        return libraries

    def refusals(self, sources: Sources, files: Set[str]) -> set[Refusal]:
        """Lists what Clang would refuse in the units that read any of these files."""
        wanted = [one for one in self._compilations(sources) if not files.isdisjoint(self._scans[one.unit].files)]
        return self._refusals_of(wanted, sources)

    def kernel_narrowings(self, sources: Sources) -> list[Refusal]:
        """Lists the braced values that the device compiler would refuse. One variant of a kernel stands for all."""
        kernels = {one.unit: one for one in self._compilations(sources) if one.unit not in self._hosts}
        wanted = [one for one in kernels.values() if any(map(_BRACED_VALUES.search, one.files.values()))]
        narrowings = [refusal for refusal in self._refusals_of(wanted, sources) if refusal.narrowed_to]
        return sorted(narrowings, key=lambda refusal: refusal.location)

    def _compilations(self, sources: Sources) -> list[Compilation]:
        with self._compiler.recording() as compilations:
            self._build(sources)
        return compilations

    def _refusals_of(self, compilations: list[Compilation], sources: Sources) -> set[Refusal]:
        return refusals_in("".join(self._runtime.pool.map(self._compiler.warnings, compilations)), sources)

    def _build(self, sources: Sources) -> Libraries:
        """Compiles all units side by side, and links them.

        On first use torch's headers take a minute to precompile. A mistake in a kernel shows in a second, so the host
        code that needs those headers is queued only once they are there, or once the kernels have compiled.
        """
        runtime = self._runtime
        hosts: dict[Unit, Future[Path]] = {}

        def start_hosts(units: Iterable[Unit]) -> None:
            for unit in units:
                if unit not in hosts:
                    hosts[unit] = runtime.pool.submit(self._host_object, unit, sources)

        without_torch = [unit for unit in self._hosts if not self._needs_torch(unit)]
        start_hosts(without_torch)
        plain_kernels = {unit: runtime.pool.submit(self._kernel_object, unit, sources) for unit in self._entries}
        if runtime.precompiled_header.done():
            start_hosts(self._hosts)

        kernels = list(plain_kernels.values())
        keys: dict[str, Future[TilingKeys]] = {}
        for operator in self._with_op_def:
            (unit,) = operator.kernels
            registering = [hosts[host].result() for host in operator.hosts if host in without_torch]
            for variant in self._variants(operator, sources, run_registrations(runtime, registering)):
                kernels.append(runtime.pool.submit(self._variant_object, unit, sources, variant))
                variant_keys = runtime.pool.submit(self._tiling_keys, unit, sources, variant)
                keys |= dict.fromkeys(variant.kernels, variant_keys)
        kernel_objects = [future.result() for future in kernels]
        if len(hosts) < len(self._hosts):
            runtime.precompiled_header.result()
            start_hosts(self._hosts)

        options = _CATCH_EXIT if any(operator.is_program for operator in self._operators) else ()
        kernel_library = link_kernels(runtime, kernel_objects, options)
        host_objects = [hosts[unit].result() for unit in self._hosts]
        if self._with_op_def:
            host_objects.append(runtime.framework.result())
        host_library = link_host(
            runtime,
            host_objects,
            kernels=[plain_kernels[unit].result() for unit in plain_kernels if unit in self._kernels_with_host_code],
            options=options,
            op_defs=self._op_defs,
            keys={kernel: future.result() for kernel, future in keys.items()},
        )
        return Libraries(kernel_library, host_library)

    @property
    def _op_defs(self) -> list[str]:
        return [operator.definitions[0] for operator in self._with_op_def if operator.definitions]

    def _needs_torch(self, unit: Unit) -> bool:
        if self._scans[unit].needs_torch:
            return True
        return any(operator.host_needs_torch and unit in operator.units for operator in self._operators)

    def _kernel_object(self, unit: Unit, sources: Sources) -> Path:
        entries = "".join(f"ASCEND_EMU_ENTRY({name})\n" for name in self._entries[unit])
        flags = _EXPORTING if unit in self._kernels_with_host_code else ()
        return self._compiler.kernel(unit, sources, after=entries, flags=flags)

    def _variants(self, operator: Operator, sources: Sources, registrations: Registrations) -> list[Variant]:
        (unit,) = operator.kernels
        kernel_code = b"".join(unit.code_in(sources[path]) for path in self._scans[unit].files)
        return variants_of(Program(operator, self.sources), kernel_code, registrations)

    def _variant_object(self, unit: Unit, sources: Sources, variant: Variant) -> Path:
        return self._compiler.kernel(unit, sources, before=variant.before, after=variant.after, flags=_SELF_CONTAINED)

    def _tiling_keys(self, unit: Unit, sources: Sources, variant: Variant) -> TilingKeys:
        if variant.template_keys is not None:
            return TilingKeys(variant.template_keys)
        return self._compiler.tiling_keys(unit, sources, variant.before)

    def _host_object(self, unit: Unit, sources: Sources) -> Path:
        return self._compiler.host(unit, sources, self._generated_headers(unit), self._needs_torch(unit))

    def _generated_headers(self, unit: Unit) -> dict[str, str]:
        """Returns our own text for each header of this unit that the vendor's build would have generated."""
        scan = self._scans[unit]
        headers = {f"aclrtlaunch_{name}.h": _LAUNCH_HEADER.format(name) for name in scan.launched_kernels}
        aclnn_headers = [name for name in scan.outside if name.startswith("aclnn_") and "/" not in name]
        if aclnn_headers and self._op_defs:
            declarations = "".join(f"ASCEND_EMU_DECLARE_OPERATOR({name})\n" for name in self._op_defs)
            headers["operators.h"] = f'#pragma once\n#include "ascend_emu_host/aclnn.h"\n{declarations}'
            headers |= dict.fromkeys(aclnn_headers, '#include "operators.h"\n')
        return headers
