"""Builds an operator's kernels and host code as libraries."""

import re
import threading
from collections.abc import Iterable, Sequence, Set
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....core.chips import Chip
from ....core.errors import BuildError, NotChecked, ReasonKind
from ....core.operator import KernelEntry, Operator, Sources, Unit
from ....instrument.cpp.program import Program
from ...runner.cache import digest
from ..runtime import Runtime
from .chip_flags import kernel_flags_for
from .compiling import RAW_POINTER_FLAGS, Compilation, HostSetting, Surroundings, UnitCompiler
from .diagnostics import build_error
from .entries import find_entries
from .foreign import refuse_foreign_kernels
from .generated import aclnn_calls_in, generated_headers
from .library_sources import library_units, neighbouring_units
from .linking import link_example, link_host, link_kernels
from .registration import run_registrations
from .scanning import Scanner
from .staging import files_of
from .strictness import Refusal, is_overlooked, refusals_in
from .variant_builds import Delivery, Order, VariantBuilds
from .variants import Variants, guessed_surroundings

# Host functions in a kernel's file are called from the other library.
_EXPORTING = ("-fvisibility=default", "-fno-semantic-interposition")
# A program runs inside the worker, which its `exit` must not end, and draws the same random numbers on each run.
_AS_A_PROGRAM = ("-Wl,--wrap=exit,--wrap=_ZNSt13random_device9_M_getvalEv",)
# See emulator/kernel/ascend_emu/tasks.h. Such a kernel reaches all its data through raw pointers.
_AS_A_TASK = ("-fwhole-program", *RAW_POINTER_FLAGS)
# Braces with a name and no statement in them. A kernel without any is spared a second reading.
_BRACED_VALUES = re.compile(rb"\{(?=[^;{}]*[A-Za-z_])[^;{}]*(?:\}|,\s*\{)")


@dataclass(frozen=True)
class Libraries:
    """The shared libraries of one version of the sources. Those of OpDefs' kernels are built as calls need them."""

    kernels: Path
    host: Path
    examples: tuple[Path, ...] = ()  # each has a `main`


class Builder:
    """Builds any version of some operators' sources. `sources` is the version that is in the project."""

    def __init__(self, runtime: Runtime, operators: Sequence[Operator], chip: Chip) -> None:
        """Finds the files that each unit reads. Nothing of the user's is compiled yet."""
        self._runtime = runtime
        self._operators = operators
        self._with_op_def = {operator.definitions[0]: operator for operator in operators if operator.has_op_def}
        project, extra = operators[0].project, operators[0].extra_headers
        scanner, device_macros = Scanner(runtime, project, extra, chip.architecture), kernel_flags_for(chip)

        all_hosts = [unit for one in operators for unit in (*one.hosts, *one.registrations, *one.interfaces)]
        # Operators may share a file, which is then built once.
        self._hosts = tuple({(unit.path, unit.virtual_name): unit for unit in all_hosts}.values())
        self._examples = operators[0].examples
        self._scans = {unit: scanner.scan(unit) for unit in dict.fromkeys((*all_hosts, *self._examples))}
        self._shared: list[Unit] = []  # host code of no operator's own
        while needed := self._further_hosts():
            self._shared += needed
            self._hosts += tuple(needed)
            self._scans |= {unit: scanner.scan(unit) for unit in needed}
        self._entries = find_entries(operators, self._scans, lambda unit: scanner.entry_names(unit, device_macros))
        kernels = [*self._entries, *(unit for operator in self._with_op_def.values() for unit in operator.kernels)]
        self._scans |= {unit: scanner.scan(unit, device_macros) for unit in kernels}
        self._kernels_with_host_code = {
            unit for operator in operators if operator.entry is KernelEntry.DIRECT for unit in operator.kernels
        }

        self.sources: Sources = {path: (project / path).read_bytes() for path in sorted(self._files_read())}
        module = next((operator.module for operator in operators if operator.module), "")
        self._compiler = UnitCompiler(runtime, chip, self._scans, module, extra)
        self._aclnn_calls = sorted({*self._with_op_def, *aclnn_calls_in(self._host_code())})
        self._variant_builds: dict[str, dict[str, VariantBuilds]] = {}  # by version, and then by OpDef
        self._orders: set[Order] = set()  # the variants that calls have needed of the project's own version
        self._results: dict[tuple[str, frozenset[Order]], Libraries | BuildError] = {}
        self._locks: dict[str, threading.Lock] = {}  # by version
        if self._aclnn_calls:
            _ = runtime.standard_header, runtime.framework  # starts their builds

    def _files_read(self) -> set[str]:
        return {path for scan in self._scans.values() for path in scan.files}

    def _further_hosts(self) -> list[Unit]:
        """Returns the sources that define what the host code has so far only been seen to declare."""
        read, known = self._files_read(), {unit.path for unit in self._hosts}
        found = library_units(self._operators[0].project, read)
        for operator in self._with_op_def.values():
            found += neighbouring_units(operator.project, operator, read)
        return list({unit.path: unit for unit in found if unit.path not in known}.values())

    def build(self, sources: Sources) -> Libraries:
        """Builds this version, with the variants that calls have needed so far. Any thread may ask, at any time."""
        version = version_of(sources)
        with self._locks.setdefault(version, threading.Lock()):
            key = version, frozenset(self._orders)
            if key not in self._results:
                try:
                    self._results[key] = self._build_or_refuse(sources)
                except BuildError as error:
                    self._results[key] = error
            result = self._results[key]
        if isinstance(result, BuildError):
            raise result
        return result

    def _build_or_refuse(self, sources: Sources) -> Libraries:
        """Builds this version. The project's own is refused if it is for hardware that is not emulated."""
        if sources != self.sources:
            return self._build(sources)
        try:
            return self._build(sources)
        except NotChecked as error:
            if error.kind is not ReasonKind.ENVIRONMENT:
                self.refuse_foreign_kernels()
            raise

    def has_kernel_of(self, op_def: str) -> bool:
        """Tells an operator that is built from one whose OpDef only shares a host file with it."""
        return op_def in self._with_op_def

    def deliver(self, sources: Sources, order: Order) -> Delivery:
        """Builds the variant that a call needs, of a version that has been built."""
        delivery = self._variant_builds[version_of(sources)][order.op_def].deliver(order)
        if delivery.library and sources == self.sources:
            self._orders = self._orders | {order}  # another thread may be reading the old set
        return delivery

    def refuse_foreign_kernels(self) -> None:
        """Raises NotChecked if a kernel uses other hardware. That says more than the errors which follow from it."""
        for operator in self._operators:
            refuse_foreign_kernels(Program(operator, self.sources, with_shared_headers=True))

    def refusals(self, sources: Sources, files: Set[str]) -> set[Refusal]:
        """Lists what Clang would refuse in the units that read any of these files, for every type of an OpDef.

        Of another version than the project's, host code that is the same in both is left out.
        """
        if self._with_op_def:
            self.build(sources)  # which learns the types
        compilations = [self._host(unit, sources) for unit in self._hosts]
        if sources != self.sources:  # in a bundle, every unit is read from the file that was changed
            compilations = [one for one in compilations if one.key != self._host(one.unit, self.sources).key]
        compilations += [self._kernel(unit, sources) for unit in self._entries]
        for builds in self._variant_builds.get(version_of(sources), {}).values():
            compilations += map(builds.for_any_key, builds.variants.distinct)
        wanted = [one for one in compilations if not files.isdisjoint(self._scans[one.unit].files)]
        return self._refusals_of(wanted, sources)

    def kernel_narrowings(self, sources: Sources) -> list[Refusal]:
        """Lists the braced values that the device compiler would refuse. One variant of a kernel stands for all."""
        self.build(sources)
        kernels = [self._kernel(unit, sources) for unit in self._entries]
        one_of_each = {order.op_def: order for order in sorted(self._orders)}
        kernels += [
            self._variant_builds[version_of(sources)][name].for_order(order) for name, order in one_of_each.items()
        ]
        wanted = [one for one in kernels if any(map(_BRACED_VALUES.search, one.files.values()))]
        found = self._refusals_of(wanted, sources)
        narrowings = [one for one in found if one.narrowed_to and not is_overlooked(one, sources)]
        return sorted(narrowings, key=lambda refusal: refusal.location)

    def _refusals_of(self, compilations: list[Compilation], sources: Sources) -> set[Refusal]:
        return refusals_in("".join(self._runtime.pool.map(self._compiler.remarks, compilations)), sources)

    def _build(self, sources: Sources) -> Libraries:
        """Compiles all units side by side, and links them. The errors of all units are raised together.

        On first use torch's headers take a minute to precompile. A mistake in a kernel shows in a second, so the host
        code that needs those headers is queued only once they are there, or once the kernels have compiled.
        """
        runtime, compiler = self._runtime, self._compiler
        hosts: dict[Unit, Future[Path]] = {}

        def start_hosts(units: Iterable[Unit]) -> None:
            for unit in units:
                if unit not in hosts:
                    hosts[unit] = runtime.pool.submit(lambda unit=unit: compiler.object_of(self._host(unit, sources)))

        all_hosts = (*self._hosts, *self._examples)
        start_hosts(unit for unit in all_hosts if not self._needs_torch(unit))
        kernels = {unit: runtime.pool.submit(compiler.object_of, self._kernel(unit, sources)) for unit in self._entries}
        if runtime.precompiled_header.done():
            start_hosts(all_hosts)
        variants = self._start_variants(sources, hosts)
        if not _errors_in([*kernels.values(), *variants]) and len(hosts) < len(all_hosts):
            runtime.precompiled_header.result()
            start_hosts(all_hosts)
        if errors := _errors_in([*kernels.values(), *variants, *hosts.values()]):
            guessed = self._read_unbuilt_kernels(sources) if sources == self.sources and not variants else []
            raise build_error([error.compiler_output for error in errors], sources, guessed)

        options = _AS_A_PROGRAM if any(operator.is_program for operator in self._operators) else ()
        kernel_library = link_kernels(runtime, [future.result() for future in kernels.values()], options)
        host_library = link_host(
            runtime,
            [hosts[unit].result() for unit in self._hosts],
            kernels=[future.result() for unit, future in kernels.items() if unit in self._kernels_with_host_code],
            options=options,
            aclnn_calls=self._aclnn_calls,
        )
        examples = [link_example(runtime, hosts[unit].result(), _AS_A_PROGRAM) for unit in self._examples]
        return Libraries(kernel_library, host_library, tuple(examples))

    def _start_variants(self, sources: Sources, hosts: dict[Unit, Future[Path]]) -> list[Future[Delivery]]:
        """Learns what each OpDef registers, and starts on the variants that are known to be needed."""
        builds = self._variant_builds.setdefault(version_of(sources), {})
        started = []
        for name, operator in self._with_op_def.items():
            paths = {(unit.path, unit.virtual_name) for unit in (*operator.hosts, *self._shared)}
            registering = [
                future
                for unit, future in hosts.items()
                if (unit.path, unit.virtual_name) in paths and not self._needs_torch(unit)
            ]
            if _errors_in(registering):
                continue
            if name not in builds:
                registrations = run_registrations(self._runtime, [future.result() for future in registering])
                variants = Variants(
                    Program(operator, self.sources), self._kernel_code(operator, sources), registrations
                )
                builds[name] = VariantBuilds(self._runtime, self._compiler, operator.kernels[0], sources, variants)
            orders = sorted(order for order in self._orders if order.op_def == name)
            started += [self._runtime.pool.submit(builds[name].deliver, order) for order in orders]
        return started

    def _read_unbuilt_kernels(self, sources: Sources) -> list[str]:
        """Returns what g++ says of the OpDefs' kernels, which no call will reach since the host does not build."""
        compilations = []
        for name, operator in self._with_op_def.items():
            builds = self._variant_builds[version_of(sources)].get(name)
            if builds and builds.variants.distinct:
                compilations.append(builds.for_any_key(builds.variants.distinct[0]))
            else:
                around = guessed_surroundings(self._kernel_code(operator, sources))
                compilations.append(self._compiler.kernel(operator.kernels[0], sources, around))
        return list(self._runtime.pool.map(self._compiler.remarks, compilations))

    def _kernel_code(self, operator: Operator, sources: Sources) -> bytes:
        (unit,) = operator.kernels
        return unit.code_in(sources[unit.path]) + b"".join(
            sources[path] for path in self._scans[unit].files if path != unit.path
        )

    def _host_code(self) -> Iterable[bytes]:
        for unit in (*self._hosts, *self._examples, *self._kernels_with_host_code):
            yield from (file.code for file in files_of(unit, self._scans[unit], self.sources).values())

    def _needs_torch(self, unit: Unit) -> bool:
        if self._scans[unit].needs_torch:
            return True
        return any(operator.host_needs_torch and unit in operator.units for operator in self._operators)

    def _kernel(self, unit: Unit, sources: Sources) -> Compilation:
        entries = "".join(f"ASCEND_EMU_ENTRY({name})\n" for name in self._entries[unit])
        flags = _EXPORTING if unit in self._kernels_with_host_code else ()
        if self._operators[0].entry is KernelEntry.TASK:
            flags = _AS_A_TASK
        around = Surroundings(after=entries, flags=flags, is_for_device_alone=False)
        return self._compiler.kernel(unit, sources, around)

    def _host(self, unit: Unit, sources: Sources) -> Compilation:
        headers = generated_headers(unit, self._scans[unit], sources)
        setting = HostSetting(headers, self._needs_torch(unit), uses_framework=bool(self._with_op_def))
        return self._compiler.host(unit, sources, setting)


def version_of(sources: Sources) -> str:
    """Returns what identifies this version of the sources."""
    return digest(part for item in sorted(sources.items()) for part in item)


def _errors_in(futures: Sequence[Future[Any]]) -> list[BuildError]:
    """Waits for all, and returns their build errors. Any other error is raised."""
    wait(futures)
    for future in futures:
        if not isinstance(future.exception(), BuildError):
            future.result()
    return [error for future in futures if isinstance(error := future.exception(), BuildError)]
