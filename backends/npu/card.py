"""What the worker learns about the card, and sends to the command's side."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Card:
    """A device, as torch_npu describes it."""

    name: str
    torch_npu: str  # its version
    vector_cores: int  # 0 in older releases, which do not tell

    @property
    def is_emulated(self) -> bool:
        """Whether it is our own stand-in for torch_npu that has answered. A report must never call that hardware."""
        return "emulator" in self.torch_npu
