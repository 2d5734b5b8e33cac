"""Puts one version of a unit's files into a folder of their own, as g++ is to read them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ....core.operator import Sources, Unit, VirtualFile
from ....instrument.rewrite.chevrons import without_chevrons
from .scanning import Scan

# The folder for the files that are not in the project: our wrappers and headers, and virtual files.
GENERATED = ".generated"
# The file that is compiled for a kernel. It includes the user's.
KERNEL_WRAPPER = f"{GENERATED}/entries.cpp"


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
    if unit.container is None:
        return {path: StagedFile(without_chevrons(sources[path])) for path in scan.files}
    data = sources[unit.path]
    files = {main_file(unit): _stage_virtual(unit.container.file(data, unit.virtual_name), unit.path)}
    for included in scan.outside:
        if header := unit.container.header(data, unit.virtual_name, included):
            files[f"{GENERATED}/{included}"] = _stage_virtual(header, unit.path)
    return files


def _stage_virtual(file: VirtualFile, real_path: str) -> StagedFile:
    # In octal, a name cannot end its string early, whatever it holds.
    name = "".join(f"\\{byte:03o}" for byte in os.fsencode(real_path))
    return StagedFile(file.code, f'#line {file.line} "{name}"\n'.encode())


def write_files(unit: Unit, files: Mapping[str, bytes], folder: Path) -> Path:
    """Writes the files under their own relative names, as errors and line tables must give them. Returns the root."""
    # The root lies deep enough for includes that climb out of the project.
    levels = max(path.count("../") for path in files)
    root = folder.joinpath(*["up"] * levels, "project")
    for directory in (*unit.include_dirs, GENERATED):
        (root / directory).mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root
