"""The user's compiler and torch, found without importing torch."""

import ast
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import NotChecked, ReasonKind
from ...core.messages import say, sentences

OLDEST_GCC = 9
OLDEST_TORCH = (2, 5)
_INSTALL_GCC = say(
    "Install it with `apt-get install g++` (Debian, Ubuntu) or `dnf install gcc-c++` (openEuler, Fedora), "
    "or point CXX at one."
)
_INSTALL_TORCH = say(
    "Install torch {major}.{minor} or later with `pip install torch`; the CPU build is enough.",
    major=OLDEST_TORCH[0],
    minor=OLDEST_TORCH[1],
)


@dataclass(frozen=True)
class Gcc:
    """The compiler that `CXX` names, or else g++."""

    command: tuple[str, ...]
    version: str
    target: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


@dataclass(frozen=True)
class Torch:
    """An installation of torch."""

    folder: Path
    version: str

    @property
    def release(self) -> tuple[int, int]:
        major, minor = self.version.split(".")[:2]
        return int(major), int(minor)

    @property
    def standard(self) -> str:
        """The C++ standard that this torch asks of extensions."""
        return "c++20" if b"-std=c++20" in (self.folder / "utils" / "cpp_extension.py").read_bytes() else "c++17"

    @property
    def cxx11_abi(self) -> bool:
        """Whether its libraries use the C++11 ABI of libstdc++, which extensions must match."""
        return b"__cxx11" in (self.folder / "lib" / "libc10.so").read_bytes()


def find_compiler() -> Gcc:
    """Returns the compiler, or raises `NotChecked` with what this machine lacks."""
    command = tuple(shlex.split(os.environ.get("CXX", ""))) or ("g++",)
    if platform.system() != "Linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise NotChecked(
            say("The emulator needs Linux on x86-64 or aarch64. Use a container, a virtual machine or WSL."),
            ReasonKind.ENVIRONMENT,
        )
    if shutil.which(command[0]) is None:
        problem = say("The emulator needs a C++ compiler, and {program} was not found.", program=command[0])
        raise NotChecked(sentences(problem, _INSTALL_GCC), ReasonKind.ENVIRONMENT)
    for tool in ("addr2line", "nm"):
        if shutil.which(tool) is None:
            raise NotChecked(
                say("The emulator needs {tool}, which was not found. Install the package `binutils`.", tool=tool),
                ReasonKind.ENVIRONMENT,
            )
    version = _ask(command, "-dumpfullversion")
    if not version[:1].isdigit():
        problem = say("{program} is not g++, the only compiler that the emulator supports.", program=command[0])
        raise NotChecked(sentences(problem, _INSTALL_GCC), ReasonKind.ENVIRONMENT)
    compiler = Gcc(command, version, target=_ask(command, "-dumpmachine"))
    if compiler.major < OLDEST_GCC:
        problem = say(
            "The emulator needs g++ {oldest} or later, and this is {version}.", oldest=OLDEST_GCC, version=version
        )
        raise NotChecked(sentences(problem, _INSTALL_GCC), ReasonKind.ENVIRONMENT)
    return compiler


def _ask(compiler: tuple[str, ...], flag: str) -> str:
    return subprocess.run([*compiler, flag], capture_output=True, text=True, check=False).stdout.strip()


def find_torch() -> Torch:
    """Returns this Python's torch, or raises `NotChecked` if the emulator cannot be built with it."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise NotChecked(
            sentences(say("torch is not installed in this Python."), _INSTALL_TORCH), ReasonKind.ENVIRONMENT
        )
    folder = Path(spec.origin).parent
    torch = Torch(folder, _version_in(folder / "version.py"))
    if torch.release < OLDEST_TORCH:
        problem = say("torch {version} is too old for the emulator.", version=torch.version)
        raise NotChecked(sentences(problem, _INSTALL_TORCH), ReasonKind.ENVIRONMENT)
    if not (folder / "include" / "ATen" / "ATen.h").exists():
        raise NotChecked(
            sentences(say("The torch in {folder} has no C++ headers.", folder=folder), _INSTALL_TORCH),
            ReasonKind.ENVIRONMENT,
        )
    return torch


def _version_in(path: Path) -> str:
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__version__":
            return ast.literal_eval(node.value)
    raise NotChecked(say("{path} names no version. Reinstall torch.", path=path), ReasonKind.ENVIRONMENT)
