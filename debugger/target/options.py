"""The options that say which operator is meant, and how it is built, run and judged."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...core.chips import Machine, find_chip
from ...core.errors import NotChecked
from ...core.messages import say
from ...core.tolerance import Tolerance

DEFAULT_TIMEOUT = 10.0
DEFAULT_DEVICE = "npu:0"
DEFAULT_REPEATS = 3
DEFAULT_MAX_ELEMENTS = 2**28
# The most that any time limit may be. Timers overflow on far larger values.
LONGEST_SECONDS = 1e6


@dataclass(frozen=True)
class Target:
    """An operator and its test conditions, as the user gave them. Each field is named after its option."""

    op: str | None = None
    project: Path | None = None
    backend: str = "cpu"
    soc: str | None = None  # None: the only chip that the operator can be for, or else the default
    test: str | None = None
    reference: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    auto_sync: str | None = None
    rtol: float | None = None
    atol: float | None = None
    standard: bool = False
    device: str = DEFAULT_DEVICE
    build_cmd: str | None = None
    repeat: int = DEFAULT_REPEATS
    case: Path | None = None  # captured on a device
    input: tuple[str, ...] = ()
    attr: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    include_dir: tuple[Path, ...] = ()
    include: tuple[Path, ...] = ()
    args: str | None = None  # of a standalone program, as is the next
    golden: tuple[str, ...] = ()
    max_elements: int = DEFAULT_MAX_ELEMENTS
    called: str | None = None  # the operator's name among all those of the project

    @property
    def tolerance(self) -> Tolerance | Literal["standard"] | None:
        """The tolerance that outputs are held to besides the test's own."""
        given = given_tolerance(self.rtol, self.atol)
        if not self.standard:
            return given
        if given:
            raise NotChecked(say("--standard is a tolerance of its own. Give either it or --rtol and --atol."))
        return "standard"

    def machine(self, soc: str) -> Machine:
        """Returns that chip, with the limits under which kernels run on it."""
        auto_sync = None if self.auto_sync is None else self.auto_sync == "on"
        return Machine(find_chip(soc), self.timeout, auto_sync)


def pairs(option: str, texts: tuple[str, ...]) -> dict[str, str]:
    """Reads the values of an option that takes NAME=VALUE."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not name.isidentifier() or not equals:
            raise NotChecked(say("{option} {text}: give NAME=VALUE.", option=option, text=text))
        values[name] = value
    return values


def given_tolerance(rtol: float | None, atol: float | None) -> Tolerance | None:
    """Returns the tolerance of --rtol and --atol, or None if neither was given."""
    bounds = [bound for bound in (rtol, atol) if bound is not None]
    if not bounds:
        return None
    if not all(0 <= bound < math.inf for bound in bounds):
        raise NotChecked(say("--rtol and --atol must be finite and not negative."))
    return Tolerance(rtol or 0.0, atol or 0.0)
