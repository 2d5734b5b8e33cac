"""Turns a recording into a case that can be replayed without the test."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from ....core.tolerance import Tolerance
from .calls import SavedCall, output_name
from .recipes import Recipe
from .tensors import leaves


@dataclass
class SavedCase:
    call: SavedCall
    outputs: list[int]  # positions, as in SavedCall.invoke
    # What the test compared: one output element for element, or something computed from the outputs.
    actual: int | Recipe | None = None
    expected: torch.Tensor | None = None
    reference: Recipe | str | None = None
    judge: Tolerance | None = None  # what trials are held to
    returned: int = 1  # how many of the positions are returned tensors
    # By position, what the test expected of the other outputs.
    others: dict[int, tuple[torch.Tensor, Tolerance | None]] = field(default_factory=dict)
    other_references: dict[int, Recipe] = field(default_factory=dict)  # for those of them that can be replayed
    aliases: set[int] = field(default_factory=set)  # arguments that are also returned

    @property
    def result_index(self) -> int:
        """Which of a reference function's results stands for `actual`."""
        return self.outputs.index(self.actual) if isinstance(self.actual, int) else 0

    @property
    def parts(self) -> list["SavedCase"]:
        """Returns a case for each output that has a recorded reference, in the order of the outputs."""
        if isinstance(self.reference, str):
            return [self]
        parts = [] if self.reference is None else [self]
        for position, reference in self.other_references.items():
            expected, tolerance = self.others[position]
            parts.append(replace(self, actual=position, expected=expected, reference=reference, judge=tolerance))
        return sorted(parts, key=lambda part: part.actual if isinstance(part.actual, int) else -1) or [self]

    def name(self, position: int) -> str:
        return output_name(self.call, self.returned, position)

    def expected_for(self, call: SavedCall) -> torch.Tensor:
        if isinstance(self.reference, Recipe):
            return self.reference(leaves(call.restore("cpu")))
        args, kwargs = call.restore("cpu")
        result = load_reference(self.reference or "")(*args, **kwargs)
        results = result if isinstance(result, list | tuple) else [result]
        return torch.as_tensor(results[min(self.result_index, len(results) - 1)])


def load_reference(name: str) -> Callable[..., Any]:
    path, _, function = name.rpartition(":")
    return runpy.run_path(path)[function]
