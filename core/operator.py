"""An operator as its project describes it, and a snapshot of its sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# File contents by path relative to the project. A patch or an experiment is another such mapping.
Sources = Mapping[str, bytes]
Layout = Literal["extension", "registered", "direct", "program"]


@dataclass(frozen=True)
class Unit:
    """One translation unit, with the flags that the project's build gives it."""

    path: str
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    auto_sync: bool = True
    part: str = ""  # of a bundle: the name of the string that holds it


@dataclass(frozen=True)
class Scripts:
    """How a standalone program is run and checked. A script is its path in the project, and then its arguments."""

    generate: tuple[str, ...]
    arguments: tuple[str, ...]  # the program's own
    verify: tuple[str, ...]
    more_checks: tuple[tuple[str, ...], ...] = ()  # of the same run, as for its other outputs
    later: tuple["Scripts", ...] = ()  # further runs, with other data or arguments


@dataclass(frozen=True)
class Operator:
    name: str
    project: Path
    folder: str
    aliases: tuple[str, ...]
    torch_names: tuple[str, ...]  # as in torch.ops.<namespace>.<name>
    kernels: tuple[Unit, ...]
    hosts: tuple[Unit, ...]
    registrations: tuple[Unit, ...]
    libraries: tuple[str, ...] = ()  # file names of the project's own device builds
    layout: Layout = "extension"
    definitions: tuple[str, ...] = ()  # if it is registered: the name of its OpDef, then any others in its files
    module: str = ""  # what Python imports a pybind11 binding as
    scripts: Scripts | None = None

    @property
    def is_program(self) -> bool:
        """Whether it is called by running a program of its own, and not from Python."""
        return self.layout == "program"

    @property
    def has_op_def(self) -> bool:
        """Whether its kernel is entered through an OpDef and a tiling function. A device runs the installed one."""
        return self.layout == "registered"

    @property
    def has_embedded_sources(self) -> bool:
        """Whether its sources are virtual files inside another file."""
        return self.bundle is not None

    @property
    def bundle(self) -> str | None:
        """The one file that holds all its sources, if there is such."""
        return next((unit.path for unit in self.kernels if unit.part), None)

    @property
    def place(self) -> str:
        return self.bundle or self.folder

    def owns(self, path: str) -> bool:
        """Headers outside its folder are other operators' too."""
        is_inside = path.startswith(self.folder + "/") or (self.folder == "." and not path.startswith("../"))
        return is_inside or any(path == unit.path for unit in (*self.kernels, *self.hosts))

    def path_of(self, name: str) -> str:
        return name if self.folder == "." else f"{self.folder}/{name}"

    @property
    def units(self) -> tuple[Unit, ...]:
        return self.kernels + self.hosts + self.registrations
