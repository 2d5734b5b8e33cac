"""Compiles one unit from any version of the sources, and caches the object by the content that went into it."""

import contextlib
import json
import os
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from ....core.chips import Chip
from ....core.errors import BuildError
from ....core.messages import say
from ....core.operator import Sources, Unit
from ...runner.cache import digest
from ..runtime import BINDING_INCLUDE, EXACT_FLAGS, INCLUDE, LIGHT_TORCH, Runtime
from .chip_flags import host_flags_for, kernel_flags_for
from .diagnostics import explain_build_error
from .pointers import follows_raw_pointers, with_unqualified_casts_marked
from .scanning import Scan, own_flags
from .staging import GENERATED, KERNEL_WRAPPER, files_of, main_file, write_files
from .strictness import checking_flags
from .tiling_keys import TilingKeys, keys_in

_KERNEL_FLAGS = (
    *EXACT_FLAGS,
    # The device compiler accepts `Add<half>(...)` without its namespace, which g++ does only from C++20.
    "-std=c++2a",
    *("-O1", "-g1", "-w", "-fpermissive", "-fwrapv", "-fno-strict-aliasing"),
    # Keep one call instruction per source call, and a frame for every function.
    *("-mno-omit-leaf-frame-pointer", "-fno-optimize-sibling-calls", "-fno-shrink-wrap"),
)
# The sanitizer calls a function before each access. The engine defines those functions.
_RAW_POINTER_FLAGS = ("-DASCEND_EMU_RAW_POINTERS", "-fsanitize=thread", "-U__SANITIZE_THREAD__")
_KERNEL_OPENING = '#include "ascend_emu/builtins.h"\n#include "ascend_emu/entry.h"\n'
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

    unit: Unit
    sources: Sources
    files: Mapping[str, bytes]  # as g++ gets them
    attempts: Sequence[CompileAttempt]


class UnitCompiler:
    """Compiles the units that have been scanned, for one chip. Its methods may be called from several threads."""

    def __init__(self, runtime: Runtime, chip: Chip, scans: Mapping[Unit, Scan], module: str) -> None:
        """Takes as `module` the name under which Python imports the binding, if there is one."""
        self._runtime = runtime
        self._scans = scans
        self._kernel_flags = [*_KERNEL_FLAGS, *kernel_flags_for(chip)]
        self._host_flags = [*runtime.host_flags, *host_flags_for(chip)]
        self._module_flags = [f"-DTORCH_EXTENSION_NAME={module}"] if module else []
        self._recorded: list[Compilation] | None = None

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[Compilation]]:
        """Collects the compilation of each object that is asked for meanwhile, whether it is cached or not."""
        self._recorded = []
        try:
            yield self._recorded
        finally:
            self._recorded = None

    def kernel(self, unit: Unit, sources: Sources, *, before: str = "", after: str, flags: Sequence[str]) -> Path:
        """Returns the object of a kernel file. `before` and `after` are code to put around the unit's."""
        runtime, scan = self._runtime, self._scans[unit]
        staged = files_of(unit, scan, sources)
        flags = [*self._kernel_flags, *flags]
        if not unit.auto_sync:
            flags.append("-DASCEND_EMU_NO_AUTO_SYNC")
        if follows_raw_pointers(file.code for file in staged.values()):
            flags += _RAW_POINTER_FLAGS
        arguments = [*flags, *self._kernel_inputs()]
        if scan.needs_torch:
            attempts = self._attempts_with_torch([*runtime.host_flags, *arguments, *runtime.torch_include], sources)
        else:
            attempts = [CompileAttempt(arguments)]

        files = {path: file.line_directive + with_unqualified_casts_marked(file.code) for path, file in staged.items()}
        files[KERNEL_WRAPPER] = _kernel_wrapper(unit, before, after)
        has_host_code = any(name in runtime.stand_ins for name in scan.outside)
        key = [runtime.kernel_key, flags, runtime.host_key if has_host_code else "", *files.items()]
        return self._object("kernel", key, Compilation(unit, sources, files, attempts))

    def host(self, unit: Unit, sources: Sources, headers: Mapping[str, str], needs_torch: bool) -> Path:
        """Returns the object of a file of host code. `headers` are generated ones that it includes, by name."""
        runtime = self._runtime
        arguments = [*self._host_flags, *runtime.stand_in_includes, f"-I{INCLUDE}", "-x", "c++", main_file(unit)]
        if needs_torch:
            precompiled = ["-include", str(runtime.precompiled_header.result())]
            attempts = self._attempts_with_torch([*runtime.torch_include, *precompiled, *arguments], sources)
        else:
            attempts = [CompileAttempt(arguments)]

        staged = files_of(unit, self._scans[unit], sources)
        generated = {f"{GENERATED}/{name}": os.fsencode(text) for name, text in headers.items()}
        files = {path: file.content for path, file in staged.items()} | generated
        # Only a kernel's object holds its lines, so a virtual file of host code that has merely moved is not rebuilt.
        code = {path: file.code for path, file in staged.items()} | generated
        key = [runtime.host_key, self._host_flags, needs_torch, *code.items()]
        return self._object("host", key, Compilation(unit, sources, files, attempts))

    def tiling_keys(self, unit: Unit, sources: Sources, before: str) -> TilingKeys:
        """Returns the tiling keys in a kernel's preprocessed text."""
        runtime = self._runtime
        files = {path: file.code for path, file in files_of(unit, self._scans[unit], sources).items()}
        if not any(b"TILING_KEY_" in code for code in files.values()):
            return TilingKeys()
        files[KERNEL_WRAPPER] = _kernel_wrapper(unit, before, after="")

        def make(folder: Path) -> None:
            arguments = [*own_flags(unit), f"-I{GENERATED}", *self._kernel_flags, "-E", "-P", *self._kernel_inputs()]
            with self._staged(unit, files) as root:
                status, text, errors = runtime.compile(arguments, root)
            if status:
                raise BuildError(explain_build_error(errors, sources), errors)
            (folder / "keys.json").write_text(json.dumps(astuple(keys_in(text))), encoding="utf-8")

        key = digest([runtime.kernel_key, self._kernel_flags, unit, *files.items()])
        built, ignored = json.loads((runtime.cache.get("tiling-keys", key, make) / "keys.json").read_bytes())
        return TilingKeys(tuple(built), ignored)

    def warnings(self, compilation: Compilation) -> str:
        """Reads the code again, and returns what g++ has to say of it. A build silences that."""
        runtime = self._runtime
        flags = checking_flags(runtime.compiler.major)
        attempts = [
            replace(attempt, arguments=[word for word in attempt.arguments if word != "-w"])
            for attempt in compilation.attempts
        ]

        def make(folder: Path) -> None:
            output = self._run(replace(compilation, attempts=attempts), flags)
            (folder / "warnings.json").write_text(json.dumps(output), encoding="utf-8")

        settings = [runtime.kernel_key, runtime.host_key, flags, attempts[0].arguments]
        key = digest([settings, compilation.unit, *compilation.files.items()])
        return json.loads((runtime.cache.get("warnings", key, make) / "warnings.json").read_bytes())

    def _kernel_inputs(self) -> list[str]:
        return [f"-I{INCLUDE}", *self._runtime.stand_in_includes, "-iquote", ".", KERNEL_WRAPPER]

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

    def _object(self, section: str, key: list[object], compilation: Compilation) -> Path:
        """Returns the object from that section of the cache, and compiles it first if it is not there."""
        unit = compilation.unit
        if self._recorded is not None:
            self._recorded.append(compilation)

        def make(folder: Path) -> None:
            short_name = unit.virtual_name or unit.path.split("/", 2)[-1]  # without a leading csrc/ops/
            with self._runtime.progress.activity(say("Compiling {file}", file=short_name)):
                self._run(compilation, ["-c", "-o", folder / "unit.o"])

        return self._runtime.cache.get(section, digest([self._module_flags, unit, *key]), make) / "unit.o"

    def _run(self, compilation: Compilation, more: Sequence[str | Path]) -> str:
        """Returns what g++ said in the first attempt that succeeds."""
        errors = ""
        with self._staged(compilation.unit, compilation.files) as root:
            flags = [*own_flags(compilation.unit), f"-I{GENERATED}", f"-fdebug-prefix-map={root}=/project"]
            for attempt in compilation.attempts:
                if not attempt.may_help(errors):
                    continue
                status, _, errors = self._runtime.compile([*flags, *attempt.arguments, *more], root)
                if status == 0:
                    return errors
        raise BuildError(explain_build_error(errors, compilation.sources), errors)

    @contextlib.contextmanager
    def _staged(self, unit: Unit, files: Mapping[str, bytes]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as folder:
            yield write_files(unit, files, Path(folder))


def _kernel_wrapper(unit: Unit, before: str, after: str) -> bytes:
    return os.fsencode(f'{_KERNEL_OPENING}{before}#include "{main_file(unit)}"\n{after}')
