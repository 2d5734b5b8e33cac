"""Compiles one unit from any version of the sources, and caches the object by the content that went into it."""

import json
import os
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from ....core.chips import Chip
from ....core.errors import BuildError
from ....core.operator import Sources, Unit
from ....instrument.rewrite.chevrons import without_chevrons
from ...runner.cache import digest
from ..runtime import BINDING_INCLUDE, EXACT_FLAGS, INCLUDE, LIGHT_TORCH, Runtime
from .chip_flags import host_flags_for, kernel_flags_for
from .diagnostics import explain_build_error
from .pointers import follows_raw_pointers, with_unqualified_casts_marked
from .scanning import Scan, own_flags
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
# The sanitizer's calls before each access go to the engine; see engine/raw_pointers.cpp.
_RAW_POINTER_FLAGS = ("-DASCEND_EMU_RAW_POINTERS", "-fsanitize=thread", "-U__SANITIZE_THREAD__")
_KERNEL_OPENING = '#include "ascend_emu/builtins.h"\n#include "ascend_emu/entry.h"\n'
_GENERATED = ".generated"

# Arguments for g++, and from the errors so far, whether they are worth trying.
Attempt = tuple[Sequence[str], Callable[[str], bool]]


@dataclass(frozen=True)
class Compilation:
    unit: Unit
    sources: Sources
    files: Mapping[str, bytes]  # as g++ gets them
    attempts: Sequence[Attempt]


def _always(errors: str) -> bool:
    return True


def _about_torch(errors: str) -> bool:
    return "torch::" in errors or "'torch'" in errors


class Compiler:
    def __init__(self, runtime: Runtime, chip: Chip, scans: Mapping[Unit, Scan], module: str) -> None:
        self._kernel_flags = [*_KERNEL_FLAGS, *kernel_flags_for(chip)]
        self._host_flags = host_flags_for(chip)
        self._runtime, self._scans = runtime, scans
        self.recorded: list[Compilation] | None = None  # while it is a list, it gets each object's, cached or not
        self._module = [f"-DTORCH_EXTENSION_NAME={module}"] * bool(module)

    def kernel(self, unit: Unit, sources: Sources, before: str, after: str, flags: Sequence[str] = ()) -> Path:
        """`before` and `after` are code to put around the unit's."""
        runtime = self._runtime
        wrapper = f'{_KERNEL_OPENING}{before}#include "{_main_file(unit)}"\n{after}'
        flags = [*self._kernel_flags, *flags, *(["-DASCEND_EMU_NO_AUTO_SYNC"] * (not unit.auto_sync))]
        if follows_raw_pointers(code for _, code in self._files(unit, sources).values()):
            flags += _RAW_POINTER_FLAGS
        includes = [f"-I{INCLUDE}", *runtime.stand_in_includes, "-iquote", ".", f"{_GENERATED}/entries.cpp"]
        attempts: list[Attempt] = [([*flags, *includes], _always)]
        if self._scans[unit].needs_torch:
            attempts = self._with_torch([*runtime.host_flags, *flags, *includes, *runtime.torch_include], sources)
        salt = runtime.kernel_key, flags, runtime.host_key * self._has_host_code(unit)
        return self._object("kernel", unit, sources, salt, {"entries.cpp": wrapper}, attempts)

    def tiling_keys(self, unit: Unit, sources: Sources, before: str) -> TilingKeys:
        runtime, files = self._runtime, self._files(unit, sources)
        if not any(b"TILING_KEY_" in code for _, code in files.values()):
            return TilingKeys()
        laid_out = {path: code for path, (_, code) in files.items()}
        laid_out[f"{_GENERATED}/entries.cpp"] = os.fsencode(f'{_KERNEL_OPENING}{before}#include "{_main_file(unit)}"\n')

        def make(folder: Path) -> None:
            flags = [
                *own_flags(unit),
                f"-I{_GENERATED}",
                *self._kernel_flags,
                f"-I{INCLUDE}",
                *runtime.stand_in_includes,
            ]
            with tempfile.TemporaryDirectory(dir=runtime.scratch) as temporary:
                root = _lay_out(unit, laid_out, Path(temporary))
                status, text, errors = runtime.compile(
                    [*flags, "-iquote", ".", "-E", "-P", f"{_GENERATED}/entries.cpp"], root
                )
            if status:
                raise BuildError(explain_build_error(errors, sources), errors)
            (folder / "keys.json").write_text(json.dumps(astuple(keys_in(text))), encoding="utf-8")

        key = digest([runtime.kernel_key, self._kernel_flags, unit, *laid_out.items()])
        built, ignored = json.loads((runtime.cache.get("tiling-keys", key, make) / "keys.json").read_bytes())
        return TilingKeys(tuple(built), ignored)

    def host(self, unit: Unit, sources: Sources, headers: Mapping[str, str], needs_torch: bool) -> Path:
        runtime = self._runtime
        common = [
            *runtime.host_flags,
            *self._host_flags,
            *runtime.stand_in_includes,
            f"-I{INCLUDE}",
            "-x",
            "c++",
            _main_file(unit),
        ]
        attempts: list[Attempt] = [(common, _always)]
        if needs_torch:
            precompiled = ["-include", str(runtime.precompiled_header.result())]
            attempts = self._with_torch([*runtime.torch_include, *precompiled, *common], sources)
        return self._object("host", unit, sources, (runtime.host_key, self._host_flags, needs_torch), headers, attempts)

    def _has_host_code(self, unit: Unit) -> bool:
        return any(name in self._runtime.stand_ins for name in self._scans[unit].outside)

    def _with_torch(self, common: list[str], sources: Sources) -> list[Attempt]:
        """The real pybind11 is of use only where the operator is registered with torch as well."""
        whole = f"-I{self._runtime.torch.folder / 'include/torch/csrc/api/include'}"
        has_schema = any(b"TORCH_LIBRARY(" in data or b"TORCH_LIBRARY_FRAGMENT(" in data for data in sources.values())
        common = [*self._module, *common]
        return [
            ([f"-I{BINDING_INCLUDE}", f"-I{LIGHT_TORCH}", *common], _always),
            ([f"-I{BINDING_INCLUDE}", whole, *common], _about_torch),
            ([whole, f"-I{sysconfig.get_path('include')}", *common], lambda e: has_schema and "py" in e.lower()),
        ]

    def _files(self, unit: Unit, sources: Sources) -> dict[str, tuple[bytes, bytes]]:
        """By path: a directive that says where the code came from, and the code."""
        if unit.container is None:
            return {path: (b"", without_chevrons(sources[path])) for path in self._scans[unit].files}
        data, name = sources[unit.path], "".join(f"\\{b:03o}" for b in os.fsencode(unit.path))
        chosen = {_main_file(unit): unit.container.file(data, unit.virtual_name)}
        for included in self._scans[unit].outside:
            if header := unit.container.header(data, unit.virtual_name, included):
                chosen[f"{_GENERATED}/{included}"] = header
        return {path: (f'#line {part.line} "{name}"\n'.encode(), part.code) for path, part in chosen.items()}

    def _object(
        self,
        kind: str,
        unit: Unit,
        sources: Sources,
        salt: object,
        generated: Mapping[str, str],
        attempts: Sequence[Attempt],
    ) -> Path:
        files = self._files(unit, sources)
        if kind == "kernel":
            files = {path: (origin, with_unqualified_casts_marked(code)) for path, (origin, code) in files.items()}
        files |= {f"{_GENERATED}/{name}": (b"", os.fsencode(text)) for name, text in generated.items()}

        compilation = Compilation(unit, sources, {path: b"".join(pair) for path, pair in files.items()}, attempts)
        if self.recorded is not None:
            self.recorded.append(compilation)

        def make(folder: Path) -> None:
            with self._runtime.progress.activity(f"Compiling {unit.virtual_name or unit.path.split('/', 2)[-1]}"):
                self._run(compilation, ["-c", "-o", folder / "unit.o"])

        # Only a kernel's object holds its lines, so host code that has merely moved within a bundle is not rebuilt.
        content = files.items() if kind == "kernel" else ((path, code) for path, (_, code) in files.items())
        return self._runtime.cache.get(kind, digest([salt, self._module, unit, *content]), make) / "unit.o"

    def warnings(self, compilation: Compilation) -> str:
        """Reads the code again for what g++ has to say of it, which a build silences."""
        flags = checking_flags(self._runtime.compiler.major)
        attempts = [([word for word in words if word != "-w"], test) for words, test in compilation.attempts]

        def make(folder: Path) -> None:
            (folder / "warnings.txt").write_bytes(self._run(replace(compilation, attempts=attempts), flags).encode())

        keys = self._runtime.kernel_key, self._runtime.host_key
        key = digest([keys, flags, attempts[0][0], compilation.unit, *compilation.files.items()])
        return (self._runtime.cache.get("warnings", key, make) / "warnings.txt").read_bytes().decode()

    def _run(self, compilation: Compilation, more: Sequence[str | Path]) -> str:
        """Returns what g++ said in the first attempt that succeeds."""
        with tempfile.TemporaryDirectory(dir=self._runtime.scratch) as temporary:
            root = _lay_out(compilation.unit, compilation.files, Path(temporary))
            flags, errors = [*own_flags(compilation.unit), f"-I{_GENERATED}", f"-fdebug-prefix-map={root}=/project"], ""
            for arguments in (arguments for arguments, is_worth_it in compilation.attempts if is_worth_it(errors)):
                status, _, errors = self._runtime.compile([*flags, *arguments, *more], root)
                if status == 0:
                    return errors
        raise BuildError(explain_build_error(errors, compilation.sources), errors)


def _main_file(unit: Unit) -> str:
    return f"{_GENERATED}/{unit.virtual_name}.cpp" if unit.virtual_name else unit.path


def _lay_out(unit: Unit, files: Mapping[str, bytes], folder: Path) -> Path:
    """Writes a unit's files under their own relative names, which is how errors and line tables give them."""
    # Nested deeply enough for includes that climb out of the project.
    root = folder.joinpath(*["up"] * max(path.count("../") for path in files), "project")
    for directory in (*unit.include_dirs, _GENERATED):
        (root / directory).mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root
