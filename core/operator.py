"""An operator as its project describes it, and a snapshot of its sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

# File contents by path relative to the project. A patch or an experiment is another such mapping.
Sources = Mapping[str, bytes]


@dataclass(frozen=True)
class Unit:
    """One translation unit, with the flags that the project's build gives it."""

    path: str
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    auto_sync: bool = True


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

    @property
    def units(self) -> tuple[Unit, ...]:
        return self.kernels + self.hosts + self.registrations
