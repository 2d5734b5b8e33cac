"""Builds what every operator shares: the engine, the torch device and the precompiled torch header."""

import contextlib
import os
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import Message, say, verbatim
from ..runner.cache import Cache, digest
from ..runner.workspace import Workspace
from .stand_ins import HOST_INCLUDE, INCLUDE, ROOT, read_stand_ins
from .toolchain import find_compiler, find_torch

_ENGINE = ROOT / "engine"
_HOST = ROOT / "host"
_FRAMEWORK = _HOST / "framework"
_HOST_RUNTIME = _HOST / "runtime"
_TILER = _HOST / "tiler"

# Folders that only host code with torch gets on its include path.
LIGHT_TORCH = _HOST / "light_torch"
BINDING_INCLUDE = _HOST / "binding"

_PRECOMPILED = HOST_INCLUDE / "ascend_emu_torch.h"
_STANDARD_HEADERS = HOST_INCLUDE / "ascend_emu_standard.h"

# Call sites are found by walking frame pointers, and results must not depend on the host's FMA.
EXACT_FLAGS = ("-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-omit-frame-pointer", "-ffp-contract=off")
ENGINE_FLAGS = (*EXACT_FLAGS, "-fno-math-errno", "-fno-trapping-math", "-fno-optimize-sibling-calls", "-pthread")
# In kilobytes. g++ collects no garbage below this, which is less than it needs for torch's headers in any case.
_FEW_COLLECTIONS = ("--param", "ggc-min-heapsize=1048576")


def _abi_headers(*names: str) -> list[Path]:
    return [INCLUDE / "ascend_emu" / f"{name}.h" for name in names]


# Each part is rebuilt only when a header that it reads changes, so a new kernel API costs none of them a build.
_TORCH_ABI = _abi_headers("host_abi", "value")
_ENGINE_ABI = [
    *_abi_headers("abi", "instruction", "matrix", "functions", "host_abi", "program_abi"),
    *_abi_headers("float16", "small_reals", "watch", "conversions"),
]
_HOST_ABI = [
    *_ENGINE_ABI,
    *_abi_headers("template_arguments", "tiling_words", "scratch_sizes"),
    INCLUDE / "kernel_tiling",
]


@dataclass(frozen=True)
class _EnginePart:
    """Folders of the engine that are compiled as one unit."""

    folders: tuple[str, ...]
    optimisation: str


_ENGINE_PARTS = (
    # These call each other for every instruction, and one unit lets the compiler inline those calls.
    _EnginePart(("core", "launch", "memory"), "-O2"),
    # The loops over elements need -O3 to vectorise.
    _EnginePart(("units",), "-O3"),
    _EnginePart(("functions",), "-O3"),
    _EnginePart(("cube",), "-O3"),
    _EnginePart(("checkers", "inspection"), "-O3"),
    _EnginePart(("shadows",), "-O3"),
)


def fingerprint(*paths: Path) -> str:
    """Returns a digest of these files, and of all the files in those that are folders."""
    parts: list[str | bytes] = []
    for path in paths:
        files = sorted(path.rglob("*")) if path.is_dir() else [path]
        for file in filter(Path.is_file, files):
            parts += [file.name, file.read_bytes()]
    return digest(parts)


def _extra_engine_flags() -> list[str]:
    """Returns flags for work on the engine itself, such as those of `make sanitize`."""
    return os.environ.get("ASCEND_PRECISION_ENGINE_FLAGS", "").split()


def _as_one_unit(source_folders: Sequence[Path], folder: Path) -> list[str | Path]:
    """Returns arguments that compile the sources to one part.o, so that the standard headers are read once."""
    sources = [source for source_folder in source_folders for source in sorted(source_folder.glob("*.cpp"))]
    text = "".join(f'#include "{source.relative_to(ROOT)}"\n' for source in sources)
    (folder / "part.cpp").write_text(text, encoding="utf-8")
    return ["-iquote", ROOT, "-c", folder / "part.cpp", "-o", folder / "part.o"]


def _first_error(compiler_output: str) -> str:
    for line in compiler_output.splitlines():
        if "error" in line:
            return line
    return compiler_output.strip()[-300:]


class Runtime:
    """The toolchain and the shared libraries. Each is built in the background on first use, and then cached."""

    def __init__(self, workspace: Workspace) -> None:
        self.compiler = find_compiler()
        self.torch = find_torch()
        self.cache = Cache()
        self.workspace = workspace
        self.children = workspace.children
        self.progress = workspace.progress
        self.scratch = workspace.scratch
        self.cleanups = contextlib.ExitStack()  # for what must end when the run does
        self.pool = ThreadPoolExecutor(max(2, len(os.sched_getaffinity(0))))
        # For work that is begun ahead of need. It waits for builds, and so cannot take their places in the pool.
        spare_cores = len(os.sched_getaffinity(0)) - 1
        self.spare = ThreadPoolExecutor(spare_cores) if spare_cores else None
        self.symbol_tables: dict[tuple[Path, tuple[str, ...]], list[list[str]]] = {}  # by object, and flags of `nm`
        torch = self.torch
        standard = torch.standard
        if standard == "c++20" and self.compiler.major < 10:
            standard = "c++2a"
        self.host_flags = (f"-std={standard}", "-fPIC", "-w", f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.cxx11_abi)}")
        self.torch_include = ("-isystem", str(torch.folder / "include"))
        self.torch_libraries = (f"-L{torch.folder / 'lib'}", "-lc10", "-ltorch_cpu")
        self.kernel_key = digest([self.compiler, EXACT_FLAGS, fingerprint(INCLUDE)])
        self._torch_key = digest([self.compiler, torch, self.host_flags, fingerprint(_PRECOMPILED, *_TORCH_ABI)])
        self.host_key = digest([self._torch_key, fingerprint(HOST_INCLUDE, LIGHT_TORCH, BINDING_INCLUDE, *_HOST_ABI)])
        self.stand_ins = stand_ins = read_stand_ins()
        self.toolkit_headers = self._folder_of(stand_ins.toolkit)
        self.library_headers = self._folder_of(stand_ins.library)
        # An empty file for each header of ours that no file of the user's can replace, for the scanner.
        self.shadows = self._folder_of(dict.fromkeys([*stand_ins.toolkit, "kernel_operator.h"], ""))

    def _folder_of(self, headers: Mapping[str, str]) -> Path:
        """Returns a folder with a file for each of these names, which includes the header given for it."""

        def make(folder: Path) -> None:
            for name, own in headers.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(f'#include "{own}"\n' if own else "", encoding="utf-8")

        return self.cache.get("stand-ins", digest(headers.items()), make)

    def start(self) -> None:
        """Starts the builds that every operator needs. The header takes longest, and the device waits for it."""
        _ = self.precompiled_header, self.host_runtime, self.engine, self.device

    @property
    def is_built(self) -> bool:
        """Whether the libraries that a worker loads are there."""
        return all(part.done() and not part.exception() for part in (self.engine, self.host_runtime, self.device))

    def compile(self, arguments: Sequence[str | Path], cwd: Path | None = None) -> tuple[int, str, str]:
        """Runs the compiler, and returns its exit status, its output and its errors."""
        environment = {**os.environ, "LC_ALL": "C", "TMPDIR": str(self.scratch)}
        return self.children.run([*self.compiler.command, *arguments], cwd=cwd, env=environment)

    def _build_own(self, what: Message, arguments: Sequence[str | Path]) -> None:
        with self.progress.activity(say("Building {what} (first use only)", what=what)):
            status, _, errors = self.compile([*_FEW_COLLECTIONS, *arguments])
        if status:
            raise NotChecked(
                say(
                    "g++ {compiler} could not build {what} with torch {torch}: {error}\n"
                    "Run `ascend-precision doctor`; a newer g++ or more free disk or memory may be needed.",
                    compiler=self.compiler.version,
                    what=what,
                    torch=self.torch.version,
                    error=verbatim(_first_error(errors)),
                ),
                ReasonKind.ENVIRONMENT,
            )

    @cached_property
    def precompiled_header(self) -> Future[Path]:
        """The header with torch's own, beside which its precompiled form lies."""

        def make(folder: Path) -> None:
            shutil.copyfile(_PRECOMPILED, folder / _PRECOMPILED.name)
            output = folder / f"{_PRECOMPILED.name}.gch"
            flags = (*self.host_flags, f"-I{INCLUDE}", *self.torch_include)
            self._build_own(say("torch's headers"), [*flags, "-x", "c++-header", _PRECOMPILED, "-o", output])

        return self.pool.submit(lambda: self.cache.get("header", self._torch_key, make) / _PRECOMPILED.name)

    @cached_property
    def standard_header(self) -> Future[Path]:
        """The standard headers that the toolkit's bring along, precompiled for the host code of OpDefs."""

        def make(folder: Path) -> None:
            shutil.copyfile(_STANDARD_HEADERS, folder / _STANDARD_HEADERS.name)
            output = folder / f"{_STANDARD_HEADERS.name}.gch"
            arguments = [*self.host_flags, "-x", "c++-header", _STANDARD_HEADERS, "-o", output]
            self._build_own(say("the standard headers"), arguments)

        key = digest([self.compiler, self.host_flags, fingerprint(_STANDARD_HEADERS)])
        return self.pool.submit(lambda: self.cache.get("header", key, make) / _STANDARD_HEADERS.name)

    @cached_property
    def device(self) -> Future[Path]:
        """The library that gives torch its `npu` device."""
        source, header = _HOST / "device.cpp", self.precompiled_header

        def make(folder: Path) -> None:
            flags = (*self.host_flags, f"-I{INCLUDE}", *self.torch_include, "-include", header.result(), "-shared")
            self._build_own(say("the npu device"), [*flags, source, "-o", folder / "device.so", *self.torch_libraries])

        headers = [HOST_INCLUDE / "ascend_emu_host" / name for name in ("binding.h", "task_queue.h")]
        key = digest([self._torch_key, fingerprint(source, *headers)])
        return self.pool.submit(lambda: self.cache.get("device", key, make) / "device.so")

    @cached_property
    def host_runtime(self) -> Future[Path]:
        """The library with torch_npu's task queue, the notes on host code's mistakes, and the Matmul tiler."""

        def make(folder: Path) -> None:
            flags = [*self.host_flags, f"-I{INCLUDE}", f"-I{HOST_INCLUDE}"]
            self._build_own(say("the task queue"), [*flags, *_as_one_unit([_HOST_RUNTIME, _TILER], folder)])
            self._build_own(say("the task queue"), ["-shared", "-pthread", folder / "part.o", "-o", folder / "part.so"])

        key = digest([self.host_key, fingerprint(_HOST_RUNTIME, _TILER, _ENGINE / "json.h")])
        return self.pool.submit(lambda: self.cache.get("host-runtime", key, make) / "part.so")

    @cached_property
    def framework(self) -> Future[Path]:
        """An object that is linked with the host code of registered operators."""

        def make(folder: Path) -> None:
            flags = [*self.host_flags, f"-I{INCLUDE}", f"-I{HOST_INCLUDE}"]
            self._build_own(say("the operator framework"), [*flags, *_as_one_unit([_FRAMEWORK], folder)])

        key = digest([self.host_key, fingerprint(_FRAMEWORK, _ENGINE / "json.h", _HOST_RUNTIME / "notes.h")])
        return self.pool.submit(lambda: self.cache.get("framework", key, make) / "part.o")

    @cached_property
    def engine(self) -> Future[Path]:
        """The library that runs kernels. It is the same for every chip, which it is told of when it is loaded."""
        parts = [self.pool.submit(self._engine_part, part) for part in _ENGINE_PARTS]

        def link() -> Path:
            objects = [part.result() for part in parts]

            def make(folder: Path) -> None:
                flags = ["-shared", "-pthread", *_extra_engine_flags()]
                self._build_own(say("the emulator"), [*flags, *objects, "-o", folder / "engine.so"])

            return self.cache.get("engine", digest(path.parent.name for path in objects), make) / "engine.so"

        # The parts are ahead of it in the pool's queue, so it never waits for one that cannot start.
        return self.pool.submit(link)

    def _engine_part(self, part: _EnginePart) -> Path:
        flags = (*ENGINE_FLAGS, part.optimisation, *_extra_engine_flags())

        def make(folder: Path) -> None:
            unit = _as_one_unit([_ENGINE / name for name in part.folders], folder)
            self._build_own(say("the emulator"), [*flags, f"-I{INCLUDE}", *unit])

        key = digest([self.compiler, flags, part.folders, fingerprint(_ENGINE, *_ENGINE_ABI)])
        return self.cache.get("engine-part", key, make) / "part.o"
