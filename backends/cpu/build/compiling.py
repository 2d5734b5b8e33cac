"""Compiles one unit from any version of the sources, and caches the object by the content that went into it."""

import json
import os
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

from ....core.chips import A950, Chip
from ....core.errors import BuildError
from ....core.messages import say
from ....core.operator import ExtraHeaders, Sources, Unit
from ....instrument.rewrite.chevrons import without_launches
from ....instrument.rewrite.clang_forms import with_our_half_types
from ...runner.cache import digest
from ..runtime import BINDING_INCLUDE, EXACT_FLAGS, LIGHT_TORCH, Runtime
from ..stand_ins import HOST_INCLUDE, INCLUDE
from .chip_flags import cube_flags_for, host_flags_for, kernel_flags_for
from .constants import constants_for
from .diagnostics import build_error, missing_header
from .intrinsics import intrinsics_for, without_address_spaces
from .kernel_types import may_use_cube_cores, with_types_declared, work_of
from .pointers import follows_raw_pointers, with_unqualified_casts_marked
from .scanning import Scan, forwarding_path, own_flags
from .sides import BOTH_SIDES_FLAGS, CUBE_ALONE_FLAGS, CUBE_SIDE_FLAGS, for_cube_side, join_sides
from .staging import FORWARDING_FOLDER, GENERATED, KERNEL_WRAPPER, files_of, forwarding_headers, main_file, write_files
from .strictness import checking_flags
from .tiling_keys import TilingKeys, keys_in, with_other_keys_discarded
from .vector_functions import has_threads, with_functions_declared

_KERNEL_FLAGS = (
    *EXACT_FLAGS,
    # The device compiler accepts `Add<half>(...)` without its namespace, which g++ does only from C++20.
    "-std=c++2a",
    *("-O1", "-g1", "-w", "-fpermissive", "-fwrapv", "-fno-strict-aliasing"),
    # Scalar loops need these three of -O2. Others would merge calls from different lines, or drop an endless loop.
    *("-fcaller-saves", "-ftree-pre", "-fexpensive-optimizations"),
    # Keep one call instruction per source call, and a frame for every function.
    *("-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls", "-fno-shrink-wrap"),
)
# The sanitizer calls a function before each access. The engine defines those functions.
RAW_POINTER_FLAGS = ("-DASCEND_EMU_RAW_POINTERS", "-fsanitize=thread", "-U__SANITIZE_THREAD__")
# What our edits of a scratch copy call, on either side.
_FOR_EDITS = ("ascend_emu/conversions.h", "ascend_emu/snapshot.h")
_KERNEL_OPENING = "".join(
    f'#include "{path}"\n'
    for path in ("ascend_emu/builtins.h", *_FOR_EDITS, "ascend_emu/entry.h", "ascend_emu/watch.h")
)
_SCHEMA_MACROS = (b"TORCH_LIBRARY(", b"TORCH_LIBRARY_FRAGMENT(")


def _always(errors: str) -> bool:
    return True


@dataclass(frozen=True)
class CompileAttempt:
    """One command line for g++. Quick ones are tried first, and slower ones only if they may help."""

    arguments: Sequence[str]
    may_help: Callable[[str], bool] = _always  # given what g++ said to the attempt before


@dataclass(frozen=True)
class Compilation:
    """Everything that goes into one object."""

    side: Literal["kernel", "host"]
    key: str  # in the cache
    unit: Unit
    sources: Sources
    files: Mapping[str, bytes]  # as g++ gets them
    attempts: Sequence[CompileAttempt]
    has_cube_side: bool = False  # so it is compiled a second time, for the cube cores


@dataclass(frozen=True)
class Surroundings:
    """What a kernel's file is compiled with."""

    before: str = ""
    after: str = ""
    flags: tuple[str, ...] = ()
    has_one_key: bool = False  # so the branches for other tiling keys need not be compiled
    is_for_device_alone: bool = True  # as the kernel of an OpDef is, so that its host functions need not compile


@dataclass(frozen=True)
class HostSetting:
    """What a file of host code is compiled with."""

    headers: Mapping[str, str]  # by name, our text for those that the vendor's build would have generated
    needs_torch: bool
    uses_framework: bool


class UnitCompiler:
    """Compiles the units that have been scanned, for one chip. Its methods may be called from several threads."""

    def __init__(
        self, runtime: Runtime, chip: Chip, scans: Mapping[Unit, Scan], module: str, extra: ExtraHeaders
    ) -> None:
        """Takes as `module` the name under which Python imports the binding, if there is one."""
        self._runtime = runtime
        self._scans = scans
        self._extra_folders = extra.folders
        self._kernel_flags = [*_KERNEL_FLAGS, *kernel_flags_for(chip)]
        self._has_functions = chip.architecture is A950
        self._cube_flags = cube_flags_for(chip)
        self._host_flags = [*runtime.host_flags, *host_flags_for(chip)]
        self._module_flags = [f"-DTORCH_EXTENSION_NAME={module}"] if module else []
        last = (*extra.folders, runtime.library_headers, HOST_INCLUDE, FORWARDING_FOLDER)
        # A header that both sides have, such as that of template arguments, is found on the unit's own side first.
        self._kernel_path = [f"-I{folder}" for folder in (INCLUDE, runtime.toolkit_headers, *last)]
        self._host_path = [f"-I{folder}" for folder in (runtime.toolkit_headers, INCLUDE, *last)]

    def kernel(self, unit: Unit, sources: Sources, around: Surroundings) -> Compilation:
        """Returns the compilation of a kernel file."""
        runtime, scan = self._runtime, self._scans[unit]
        staged = files_of(unit, scan, sources)
        flags = [*self._kernel_flags, *around.flags]
        if not unit.auto_sync:
            flags.append("-DASCEND_EMU_NO_AUTO_SYNC")
        uses_threads = self._has_functions and has_threads(file.code for file in staged.values())
        if uses_threads or follows_raw_pointers(file.code for file in staged.values()):
            flags += RAW_POINTER_FLAGS
        work = work_of(unit.device_arch)
        has_cube_side = work == "mixed" or (not work and may_use_cube_cores(file.code for file in staged.values()))
        if work == "cube":
            flags += [*self._cube_flags, *CUBE_ALONE_FLAGS]
        if has_cube_side:
            flags += BOTH_SIDES_FLAGS
        arguments = [*flags, *self._kernel_path, "-iquote", ".", KERNEL_WRAPPER]
        if scan.needs_torch:
            attempts = self._attempts_with_torch([*runtime.host_flags, *arguments, *runtime.torch_include], sources)
        else:
            attempts = [CompileAttempt(arguments)]

        files = {path: file.line_directive + with_unqualified_casts_marked(file.code) for path, file in staged.items()}
        files = {path: with_our_half_types(code) for path, code in files.items()}
        if intrinsics := intrinsics_for(file.code for file in staged.values()):
            files = {path: without_address_spaces(code) for path, code in files.items()}
        if has_cube_side:
            files = {path: with_types_declared(code) for path, code in files.items()}
        if self._has_functions:
            files = {path: with_functions_declared(code) for path, code in files.items()}
        if around.is_for_device_alone:
            files = {path: without_launches(code) for path, code in files.items()}
        if around.has_one_key:
            files = with_other_keys_discarded(files)
        files |= self._generated(scan, {})
        constants = constants_for(file.code for file in staged.values())
        before = ('#include "simt/functions.h"\n' if uses_threads else "") + intrinsics + constants + around.before
        files[KERNEL_WRAPPER] = _kernel_wrapper(unit, scan, replace(around, before=before))
        has_host_code = any(map(runtime.stand_ins.is_for_host, scan.outside))
        key = [runtime.kernel_key, flags, runtime.host_key if has_host_code else "", *files.items()]
        return Compilation("kernel", self._digest(unit, key), unit, sources, files, attempts, has_cube_side)

    def host(self, unit: Unit, sources: Sources, setting: HostSetting) -> Compilation:
        """Returns the compilation of a file of host code."""
        runtime, scan = self._runtime, self._scans[unit]
        first = [word for path in (*_FOR_EDITS, *scan.first) for word in ("-include", path)]
        arguments = [*self._host_flags, *self._host_path, "-idirafter", ".", *first, "-x", "c++", main_file(unit)]
        if setting.needs_torch:
            precompiled = ["-include", str(runtime.precompiled_header.result())]
            attempts = self._attempts_with_torch([*runtime.torch_include, *precompiled, *arguments], sources)
        elif setting.uses_framework:
            # Our macros come first, so that a library's own definitions replace them, wherever those stand.
            opening = ["-include", str(runtime.standard_header.result()), "-include", "ascend_emu_host/log_macros.h"]
            attempts = [CompileAttempt([*opening, *arguments])]
        else:
            attempts = [CompileAttempt(arguments)]

        staged, generated = files_of(unit, scan, sources), self._generated(scan, setting.headers)
        files = {path: file.content for path, file in staged.items()} | generated
        # Only a kernel's object holds its lines, so a virtual file of host code that has merely moved is not rebuilt.
        code = {path: file.code for path, file in staged.items()} | generated
        key = [runtime.host_key, self._host_flags, setting.needs_torch, setting.uses_framework, first, *code.items()]
        if any(not runtime.stand_ins.is_for_host(name) and name.startswith("kernel_") for name in scan.outside):
            key.append(runtime.kernel_key)
        return Compilation("host", self._digest(unit, key), unit, sources, files, attempts)

    def object_of(self, compilation: Compilation) -> Path:
        """Returns the object from the cache, and compiles it first if it is not there."""
        unit = compilation.unit

        def make(folder: Path) -> None:
            short_name = unit.virtual_name or unit.path.split("/", 2)[-1]  # without a leading csrc/ops/
            with self._runtime.progress.activity(say("Compiling {file}", file=short_name)):
                if compilation.has_cube_side:
                    self._compile_both_sides(compilation, folder)
                else:
                    self._run(compilation, ["-c", "-o", folder / "unit.o"])

        return self._runtime.cache.get(compilation.side, compilation.key, make) / "unit.o"

    def tiling_keys(self, compilation: Compilation) -> TilingKeys:
        """Returns the tiling keys in a kernel's preprocessed text."""
        if not any(b"TILING_KEY_" in code for code in compilation.files.values()):
            return TilingKeys()

        def make(folder: Path) -> None:
            text, _ = self._run(compilation, ["-E", "-P", "-DASCEND_EMU_LISTS_KEYS"])
            (folder / "keys.json").write_text(json.dumps(astuple(keys_in(text))), encoding="utf-8")

        entry = self._runtime.cache.get("tiling-keys", compilation.key, make)
        built, ignored = json.loads((entry / "keys.json").read_bytes())
        return TilingKeys(tuple(built), ignored)

    def remarks(self, compilation: Compilation) -> str:
        """Reads the code again, and returns g++'s warnings, which a build silences, and any errors."""
        flags = checking_flags(self._runtime.compiler.major)
        attempts = [
            replace(attempt, arguments=[word for word in attempt.arguments if word != "-w"])
            for attempt in compilation.attempts
        ]

        def make(folder: Path) -> None:
            try:
                _, output = self._run(replace(compilation, attempts=attempts), flags)
            except BuildError as error:
                output = error.compiler_output
            (folder / "remarks.json").write_text(json.dumps(output), encoding="utf-8")

        key = digest([compilation.key, flags, *compilation.files.items()])
        return json.loads((self._runtime.cache.get("remarks", key, make) / "remarks.json").read_bytes())

    def _compile_both_sides(self, compilation: Compilation, folder: Path) -> None:
        """Compiles the two side by side. This runs in the runtime's pool, and so must not wait for a place there."""
        vector, cube = folder / "vector.o", folder / "cube.o"
        for_cube = replace(compilation, files={path: for_cube_side(code) for path, code in compilation.files.items()})
        with ThreadPoolExecutor(1) as beside:
            cube_side = beside.submit(self._run, for_cube, [*self._cube_flags, *CUBE_SIDE_FLAGS, "-c", "-o", cube])
            self._run(compilation, ["-c", "-o", vector])
            cube_side.result()
        join_sides(self._runtime, vector, cube, folder / "unit.o", work_of(compilation.unit.device_arch))

    def _digest(self, unit: Unit, key: list[object]) -> str:
        module = self._module_flags if self._scans[unit].needs_torch else []
        return digest([module, self._extra_folders, self._runtime.stand_ins, unit, *key])

    def _generated(self, scan: Scan, headers: Mapping[str, str]) -> dict[str, bytes]:
        """Returns the headers that we write: those given, and one for each name that is of a family of ours."""
        by_pattern = {name: own for name in scan.outside if (own := self._runtime.stand_ins.by_pattern(name))}
        return forwarding_headers(
            {name: f'#include "{own}"\n' for name, own in by_pattern.items()} | dict(headers), scan
        )

    def _attempts_with_torch(self, arguments: list[str], sources: Sources) -> list[CompileAttempt]:
        """Returns attempts with our light headers for torch and pybind11, then with the real torch, then with both.

        The real pybind11 is of use only where the operator is registered with torch as well.
        """
        arguments = [*self._module_flags, *arguments]
        light_torch, light_pybind = f"-I{LIGHT_TORCH}", f"-I{BINDING_INCLUDE}"
        real_torch = f"-I{self._runtime.torch.folder / 'include/torch/csrc/api/include'}"
        python = f"-I{sysconfig.get_path('include')}"
        has_schema = any(macro in data for data in sources.values() for macro in _SCHEMA_MACROS)

        def lacks_torch(errors: str) -> bool:
            return "torch::" in errors or "'torch'" in errors

        def lacks_pybind(errors: str) -> bool:
            return has_schema and "py" in errors.lower()

        return [
            CompileAttempt([light_pybind, light_torch, *arguments]),
            CompileAttempt([light_pybind, real_torch, *arguments], may_help=lacks_torch),
            CompileAttempt([real_torch, python, *arguments], may_help=lacks_pybind),
        ]

    def _run(self, compilation: Compilation, more: Sequence[str | Path]) -> tuple[str, str]:
        """Returns the output and the warnings of the first attempt that succeeds."""
        unit, errors = compilation.unit, ""
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as folder:
            root = write_files((*unit.include_dirs, *self._extra_folders), compilation.files, Path(folder))
            flags = [*own_flags(unit), f"-I{GENERATED}", f"-fdebug-prefix-map={root}=/project"]
            for attempt in compilation.attempts:
                if attempt.may_help(errors):
                    arguments = [*flags, *attempt.arguments]
                    status, output, errors = self._runtime.compile([*arguments, *more], root)
                    if status == 0:
                        return output, errors
                    if missing_header(errors):
                        errors += self._further_missing_headers(errors, arguments, root)
        raise build_error([errors], compilation.sources)

    def _further_missing_headers(self, errors: str, arguments: Sequence[str], root: Path) -> str:
        """g++ stops at the first header that it misses. This gives it an empty one each time, to learn of the rest."""
        further = ""
        while (name := missing_header(errors)) and (path := forwarding_path(name)):
            empty = root / GENERATED / path
            if empty.exists():
                break
            empty.parent.mkdir(parents=True, exist_ok=True)
            empty.touch()
            _, _, errors = self._runtime.compile([*arguments, "-E", "-o", os.devnull], root)
            if missing_header(errors):
                further += errors
        return further


def _kernel_wrapper(unit: Unit, scan: Scan, around: Surroundings) -> bytes:
    first = "".join(f'#include "kernel_operator.h"\n#include "{path}"\n' for path in scan.first)
    return os.fsencode(f'{_KERNEL_OPENING}{around.before}{first}#include "{main_file(unit)}"\n{around.after}')
