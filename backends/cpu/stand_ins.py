"""Which header of ours stands in for each of the vendor's, as emulator/host/include/aliases.txt lists them."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ... import emulator

ROOT = Path(emulator.__file__).parent
# The folders that users' code gets on its include path.
INCLUDE = ROOT / "kernel"
HOST_INCLUDE = ROOT / "host" / "include"
_HOST_FOLDER = "ascend_emu_host"


@dataclass
class StandIns:
    """For each name that users include, the name of our header."""

    toolkit: dict[str, str] = field(default_factory=dict)
    library: dict[str, str] = field(default_factory=dict)  # the user's own copy of these goes first
    patterns: dict[str, str] = field(default_factory=dict)

    def by_pattern(self, name: str) -> str | None:
        """Returns our header for the family that this one belongs to, if there is one."""
        return next((own for pattern, own in self.patterns.items() if fnmatchcase(name, pattern)), None)

    def is_for_host(self, name: str) -> bool:
        """Tells whether one of our host headers answers to this name."""
        own = self.toolkit.get(name) or self.library.get(name) or self.by_pattern(name) or ""
        return own.startswith(_HOST_FOLDER)


def read_stand_ins() -> StandIns:
    """Reads the list."""
    found = StandIns()
    section = found.toolkit
    for line in (HOST_INCLUDE / "aliases.txt").read_text(encoding="utf-8").splitlines():
        if line == "[library]":
            section = found.library
        elif line and not line.startswith("#"):
            own, _, names = line.partition(":")
            if not (INCLUDE / own).is_file():
                own = f"{_HOST_FOLDER}/{own}"
            for name in names.split():
                (found.patterns if "*" in name else section)[name] = own
    return found


def kernel_headers() -> list[str]:
    """Returns the names of our kernel headers, some of which are the vendor's own names."""
    return [str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.h")]
