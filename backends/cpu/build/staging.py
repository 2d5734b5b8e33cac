"""Puts one version of a unit's files into a folder of their own, as g++ is to read them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ....core.operator import Sources, Unit, VirtualFile
from ....instrument.rewrite.chevrons import without_chevrons
from ....instrument.rewrite.clang_forms import without_clang_forms
from .scanning import FORWARDING, Scan, forwarding_path

# The folder for the files that are not in the project: our wrappers and headers, and virtual files.
GENERATED = ".generated"
# The file that is compiled for a kernel. It includes the user's.
KERNEL_WRAPPER = f"{GENERATED}/entries.cpp"
FORWARDING_FOLDER = f"{GENERATED}/{FORWARDING}"


@dataclass(frozen=True)
class StagedFile:
    """The content of one file for g++."""

    code: bytes
    line_directive: bytes = b""  # for a virtual file: it makes errors and line tables name the real file and line

    @property
    def content(self) -> bytes:
        return self.line_directive + self.code


def main_file(unit: Unit) -> str:
    """Returns the path at which the unit's own code is staged."""
    return f"{GENERATED}/{unit.virtual_name}.cpp" if unit.container else unit.path


def files_of(unit: Unit, scan: Scan, sources: Sources) -> dict[str, StagedFile]:
    """Returns the user's code that the unit reads, by the paths at which it is staged."""
    data = sources[unit.path]
    files = {path: StagedFile(_for_gcc(sources[path])) for path in scan.files if path != unit.path}
    if unit.container is None:
        for placeholder, text in unit.substitutions:
            data = data.replace(placeholder.encode(), text.encode())
        return files | {unit.path: StagedFile(_for_gcc(data) + (f"\n{unit.ending}".encode() if unit.ending else b""))}
    files[main_file(unit)] = _stage_virtual(unit.container.file(data, unit.virtual_name), unit.path)
    for included in scan.outside:
        if header := unit.container.header(data, unit.virtual_name, included):
            files[f"{GENERATED}/{included}"] = _stage_virtual(header, unit.path)
    return files


def forwarding_headers(texts: Mapping[str, str], scan: Scan) -> dict[str, bytes]:
    """Returns files that answer to these names with these texts, and those that lead to what the scan has found."""
    files = {
        f"{GENERATED}/{path}": os.fsencode(text) for name, text in texts.items() if (path := forwarding_path(name))
    }
    for name, real in scan.found.items():
        path = f"{GENERATED}/{forwarding_path(name)}"
        files[path] = os.fsencode(f'#include "{"../" * path.count("/")}{real}"\n')
    return files


@lru_cache(maxsize=1024)
def _for_gcc(data: bytes) -> bytes:
    return without_clang_forms(without_chevrons(data))


def _stage_virtual(file: VirtualFile, real_path: str) -> StagedFile:
    # In octal, a name cannot end its string early, whatever it holds.
    name = "".join(f"\\{byte:03o}" for byte in os.fsencode(real_path))
    return StagedFile(without_clang_forms(file.code), f'#line {file.line} "{name}"\n'.encode())


def write_files(include_dirs: Sequence[str], files: Mapping[str, bytes], folder: Path) -> Path:
    """Writes the files under their own relative names, as errors and line tables must give them. Returns the root."""
    # The root lies deep enough for includes that climb out of the project.
    levels = max(path.count("../") for path in (*files, *(f"{directory}/" for directory in include_dirs)))
    root = folder.joinpath(*["up"] * levels, "project")
    for directory in (*include_dirs, FORWARDING_FOLDER):
        (root / directory).mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root
