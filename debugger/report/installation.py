"""What `doctor` found on this machine."""

from dataclasses import dataclass
from typing import Literal

from ...core.messages import Message
from .model import Status


@dataclass(frozen=True)
class Component:
    """A program, package or device that some command uses."""

    name: str
    state: Literal["ok", "missing", "absent"]  # absent: not there, and not needed
    detail: Message


@dataclass(frozen=True)
class Installation:
    """All the components that were looked for."""

    components: list[Component]

    @property
    def status(self) -> Status:
        """A pass if the emulator has all that it needs."""
        if any(component.state == "missing" for component in self.components):
            return "not-checked"
        return "pass"
