"""Builds what every operator shares: the engine, the torch device and the precompiled torch header."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from ... import emulator
from ...core.errors import NotChecked
from ..runner.cache import Cache, digest
from ..runner.workspace import Workspace
from .toolchain import find_compiler, find_torch

HERE = Path(emulator.__file__).parent
INCLUDE = HERE / "include"
ENGINE = HERE / "engine"
HOST_INCLUDE = HERE / "host"
LIGHT_TORCH = HERE / "host_light"
BINDING_INCLUDE = HERE / "host_binding"
_FRAMEWORK = HERE / "framework"
_HOST_RUNTIME = HERE / "host_runtime"
BOOT = HERE / "boot"
_PRECOMPILED = HOST_INCLUDE / "ascend_emu_torch.h"

# Call sites are found by walking frame pointers, and results must not depend on the host's FMA.
EXACT_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-omit-frame-pointer", "-ffp-contract=off")
ENGINE_FLAGS = (*EXACT_FLAGS, "-fno-math-errno", "-fno-trapping-math", "-fno-optimize-sibling-calls", "-pthread")
_ENGINE_ABI = [INCLUDE / "ascend_emu" / f"{name}.h" for name in ("abi", "host_abi", "program_abi", "float16")]
_SHARED_WITH_HOST = ("template_arguments", "tiling_words", "scratch_sizes")
_HOST_ABI = [*_ENGINE_ABI, *(INCLUDE / "ascend_emu" / f"{name}.h" for name in _SHARED_WITH_HOST)]
# The loops over elements need -O3 to vectorise.
_ENGINE_PARTS = {".": "-O2", "units": "-O3", "checkers": "-O3", "shadows": "-O3"}


def fingerprint(*paths: Path) -> str:
    files = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return digest(part for file in files if file.is_file() for part in (file.name, file.read_bytes()))


def _stand_ins() -> dict[str, str]:
    lines = (HOST_INCLUDE / "aliases.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {name: own.rstrip(":") for own, *names in rows for name in names}


def _extra_engine_flags() -> list[str]:
    """For work on the engine itself; see `make sanitize`."""
    return os.environ.get("ASCEND_PRECISION_ENGINE_FLAGS", "").split()


def _as_one_unit(sources: Path, folder: Path) -> list[str | Path]:
    """Arguments that compile a folder to part.o, reading the standard headers once."""
    text = "".join(f'#include "{source.relative_to(HERE)}"\n' for source in sorted(sources.glob("*.cpp")))
    (folder / "part.cpp").write_text(text, encoding="utf-8")
    return ["-c", folder / "part.cpp", "-o", folder / "part.o"]


class Runtime:
    def __init__(self, workspace: Workspace) -> None:
        self.compiler, self.torch, self.cache = find_compiler(), find_torch(), Cache()
        self.workspace = workspace
        self.children, self.progress, self.scratch = workspace.children, workspace.progress, workspace.scratch
        self.pool = ThreadPoolExecutor(max(2, len(os.sched_getaffinity(0))))
        torch = self.torch
        standard = "c++2a" if torch.standard == "c++20" and self.compiler.major < 10 else torch.standard
        self.host_flags = (f"-std={standard}", "-fPIC", "-w", f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.cxx11_abi)}")
        self.torch_include = ("-isystem", str(torch.folder / "include"))
        self.torch_libraries = (f"-L{torch.folder / 'lib'}", "-lc10", "-ltorch_cpu")
        self.kernel_key = digest([self.compiler, EXACT_FLAGS, fingerprint(INCLUDE)])
        # Host code sees only the ABI, so a new kernel API does not cost a new precompiled header.
        abi = [INCLUDE / "ascend_emu" / name for name in ("host_abi.h", "value.h")]
        self._torch_key = digest([self.compiler, torch, self.host_flags, fingerprint(_PRECOMPILED, *abi)])
        self.host_key = digest([self._torch_key, fingerprint(HOST_INCLUDE, LIGHT_TORCH, BINDING_INCLUDE, *_HOST_ABI)])
        self.stand_ins = _stand_ins()
        self.stand_in_includes = (f"-I{self._stand_in_folder()}", f"-I{HOST_INCLUDE}")

    def _stand_in_folder(self) -> Path:
        def make(folder: Path) -> None:
            for name, own in self.stand_ins.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(f'#include "ascend_emu_host/{own}"\n', encoding="utf-8")

        return self.cache.get("stand-ins", digest(self.stand_ins.items()), make)

    def start(self) -> None:
        """The header takes longest, so it starts first."""
        _ = self.precompiled_header, self.device, self.host_runtime, self.engine

    def compile(self, arguments: Sequence[str | Path], cwd: Path | None = None) -> tuple[int, str, str]:
        environment = {**os.environ, "LC_ALL": "C", "TMPDIR": str(self.scratch)}
        return self.children.run([*self.compiler.command, *arguments], cwd=cwd, env=environment)

    def _build_own(self, what: str, arguments: Sequence[str | Path]) -> None:
        with self.progress.activity(f"Building {what} (first use only)"):
            status, _, errors = self.compile(arguments)
        if status:
            first = next((line for line in errors.splitlines() if "error" in line), errors.strip()[-300:])
            raise NotChecked(
                f"g++ {self.compiler.version} could not build {what} with torch {self.torch.version}: {first}\n"
                "Run `ascend-precision doctor`; a newer g++ or more free disk or memory may be needed."
            )

    @cached_property
    def precompiled_header(self) -> Future[Path]:
        def make(folder: Path) -> None:
            shutil.copyfile(_PRECOMPILED, folder / _PRECOMPILED.name)
            output = folder / f"{_PRECOMPILED.name}.gch"
            flags = (*self.host_flags, f"-I{INCLUDE}", *self.torch_include)
            self._build_own("torch's headers", [*flags, "-x", "c++-header", _PRECOMPILED, "-o", output])

        return self.pool.submit(lambda: self.cache.get("header", self._torch_key, make) / _PRECOMPILED.name)

    @cached_property
    def device(self) -> Future[Path]:
        source = HERE / "device.cpp"

        def make(folder: Path) -> None:
            flags = (*self.host_flags, f"-I{INCLUDE}", *self.torch_include, "-shared")
            self._build_own("the npu device", [*flags, source, "-o", folder / "device.so", *self.torch_libraries])

        headers = [HOST_INCLUDE / "ascend_emu_host" / name for name in ("binding.h", "task_queue.h")]
        key = digest([self._torch_key, fingerprint(source, *headers)])
        return self.pool.submit(lambda: self.cache.get("device", key, make) / "device.so")

    @cached_property
    def host_runtime(self) -> Future[Path]:
        """The library with torch_npu's task queue, and the notes on host code's mistakes."""

        def make(folder: Path) -> None:
            flags = [*self.host_flags, f"-I{INCLUDE}", f"-I{HOST_INCLUDE}", "-iquote", HERE]
            self._build_own("the task queue", [*flags, *_as_one_unit(_HOST_RUNTIME, folder)])
            self._build_own("the task queue", ["-shared", "-pthread", folder / "part.o", "-o", folder / "part.so"])

        key = digest([self.host_key, fingerprint(_HOST_RUNTIME, ENGINE / "json.h")])
        return self.pool.submit(lambda: self.cache.get("host-runtime", key, make) / "part.so")

    @cached_property
    def framework(self) -> Future[Path]:
        """An object that is linked with the host code of registered operators."""

        def make(folder: Path) -> None:
            flags = [*self.host_flags, f"-I{INCLUDE}", f"-I{HOST_INCLUDE}", "-iquote", HERE]
            self._build_own("the operator framework", [*flags, *_as_one_unit(_FRAMEWORK, folder)])

        key = digest([self.host_key, fingerprint(_FRAMEWORK, ENGINE / "json.h", _HOST_RUNTIME / "notes.h")])
        return self.pool.submit(lambda: self.cache.get("framework", key, make) / "part.o")

    @cached_property
    def engine(self) -> Future[Path]:
        parts = [self.pool.submit(self._engine_part, *part) for part in _ENGINE_PARTS.items()]

        def link() -> Path:
            objects = [part.result() for part in parts]

            def make(folder: Path) -> None:
                self._build_own(
                    "the emulator",
                    ["-shared", "-pthread", *_extra_engine_flags(), *objects, "-o", folder / "engine.so"],
                )

            return self.cache.get("engine", digest(path.parent.name for path in objects), make) / "engine.so"

        # The parts are ahead of it in the pool's queue, so it never waits for one that cannot start.
        return self.pool.submit(link)

    def _engine_part(self, folder_name: str, optimisation: str) -> Path:
        flags = (*ENGINE_FLAGS, optimisation, *_extra_engine_flags())

        def make(folder: Path) -> None:
            includes = (f"-I{INCLUDE}", "-iquote", HERE)
            self._build_own("the emulator", [*flags, *includes, *_as_one_unit(ENGINE / folder_name, folder)])

        key = digest([self.compiler, flags, folder_name, fingerprint(ENGINE, *_ENGINE_ABI)])
        return self.cache.get("engine-part", key, make) / "part.o"
