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

from ...core.errors import NotChecked

OLDEST_GCC = 9
OLDEST_TORCH = (2, 5)
_INSTALL_GCC = (
    "Install it with `apt-get install g++` (Debian, Ubuntu) or `dnf install gcc-c++` (openEuler, Fedora), "
    "or point CXX at one."
)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str
    target: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


@dataclass(frozen=True)
class Torch:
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
        return b"__cxx11" in (self.folder / "lib" / "libc10.so").read_bytes()


def find_compiler() -> Compiler:
    command = tuple(shlex.split(os.environ.get("CXX", ""))) or ("g++",)
    if platform.system() != "Linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise NotChecked("The emulator needs Linux on x86-64 or aarch64. Use a container, a virtual machine or WSL.")
    if shutil.which(command[0]) is None:
        raise NotChecked(f"The emulator needs a C++ compiler, and {command[0]} was not found. {_INSTALL_GCC}")
    for tool in ("addr2line", "nm"):
        if shutil.which(tool) is None:
            raise NotChecked(f"The emulator needs {tool}, which was not found. Install the package `binutils`.")
    version, target = (
        subprocess.run([*command, flag], capture_output=True, text=True, check=False).stdout.strip()
        for flag in ("-dumpfullversion", "-dumpmachine")
    )
    if not version[:1].isdigit():
        raise NotChecked(f"{command[0]} is not g++, the only compiler that the emulator supports. {_INSTALL_GCC}")
    compiler = Compiler(command, version, target)
    if compiler.major < OLDEST_GCC:
        raise NotChecked(f"The emulator needs g++ {OLDEST_GCC} or later, and this is {version}. {_INSTALL_GCC}")
    return compiler


def find_torch() -> Torch:
    spec = importlib.util.find_spec("torch")
    remedy = "Install torch {}.{} or later with `pip install torch`; the CPU build is enough.".format(*OLDEST_TORCH)
    if spec is None or spec.origin is None:
        raise NotChecked(f"torch is not installed in this Python. {remedy}")
    folder = Path(spec.origin).parent
    torch = Torch(folder, _version_in(folder / "version.py"))
    if torch.release < OLDEST_TORCH:
        raise NotChecked(f"torch {torch.version} is too old for the emulator. {remedy}")
    if not (folder / "include" / "ATen" / "ATen.h").exists():
        raise NotChecked(f"The torch in {folder} has no C++ headers. {remedy}")
    return torch


def _version_in(path: Path) -> str:
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__version__":
            return ast.literal_eval(node.value)
    raise NotChecked(f"{path} names no version. Reinstall torch.")
