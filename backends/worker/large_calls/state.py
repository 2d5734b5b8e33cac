"""What the recorder and a generated test tell each other about a call that may be too large."""

from dataclasses import dataclass, field
from typing import ClassVar

import torch

from ....core.trace import Launch
from .resizer import Resizer


@dataclass
class LargeCall:
    """The state of the running test. It is global, since generated tests have no other way to learn of it."""

    current: ClassVar["LargeCall"]

    resizer: Resizer = field(default_factory=Resizer)
    is_glimpse: bool = False  # the call is made at its own size whatever that is, and nothing is saved of it
    # The test is one of ours that resizes its inputs and judges a part of the output by itself.
    is_self_served: bool = False
    unfinished: Launch | None = None  # the launch that was given up, after which no other may follow
    # The tensors of that call, each with the count of in-place changes that torch had then made to it.
    versions: list[tuple[torch.Tensor, int]] = field(default_factory=list)

    def leave_unfinished(self, launch: Launch, tensors: list[torch.Tensor]) -> None:
        self.unfinished = launch
        self.versions = [(tensor, tensor._version) for tensor in tensors if not tensor.is_inference()]

    @property
    def is_untouched(self) -> bool:
        """Whether the test has left that call's tensors as they were. Else it may have spread the gaps in them."""
        return all(tensor._version == version for tensor, version in self.versions)


LargeCall.current = LargeCall()
