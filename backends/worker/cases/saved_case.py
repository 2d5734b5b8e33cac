"""A case as the worker keeps it: one call, what the test expected of it, and how to compute that for other inputs."""

import functools
import inspect
import pickle
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from ....core.tolerance import Tolerance
from .calls import SavedCall, output_name
from .recipes import Recipe
from .tensors import leaves


@dataclass
class SavedCase:
    """The content of the file that `Case.saved` names. Positions are those of `SavedCall.invoke`."""

    call: SavedCall
    outputs: list[int]  # their positions
    # What the test compared: the position of one output, or something that it computed from the call's tensors.
    actual: int | Recipe | None = None
    expected: torch.Tensor | None = None
    reference: Recipe | str | None = None  # recorded from the test, or FILE.py:FUNCTION
    judge: Tolerance | None = None  # what trials are held to
    returned: int = 1  # how many of the positions are returned tensors
    # By position, what the test expected of the other outputs.
    others: dict[int, tuple[torch.Tensor, Tolerance | None]] = field(default_factory=dict)
    other_references: dict[int, Recipe] = field(default_factory=dict)  # for those of them that can be replayed
    # Where there is no `reference`: how `expected` was computed, from tensors that need not be the call's.
    fixed_reference: Recipe | None = None
    aliases: set[int] = field(default_factory=set)  # arguments that are also returned

    @staticmethod
    def read(path: Path) -> "SavedCase":
        """Reads a case that a job of this command has written."""
        return pickle.loads(path.read_bytes())

    def write(self, path: Path) -> None:
        path.write_bytes(pickle.dumps(self))

    @property
    def position(self) -> int | None:
        """The position of the output that the test compared element for element, if it did that."""
        return self.actual if isinstance(self.actual, int) else None

    @property
    def main_position(self) -> int:
        """The position of that output, or else of the first."""
        return self.outputs[0] if self.position is None else self.position

    @property
    def result_index(self) -> int:
        """Which of a reference function's results stands for `actual`."""
        return 0 if self.position is None else self.outputs.index(self.position)

    @property
    def parts(self) -> list["SavedCase"]:
        """A case for each output that has a recorded reference, in the order of the outputs. At least this one."""
        if isinstance(self.reference, str):
            return [self]
        parts: list[SavedCase] = [] if self.reference is None else [self]
        for position, reference in self.other_references.items():
            expected, tolerance = self.others[position]
            parts.append(replace(self, actual=position, expected=expected, reference=reference, judge=tolerance))
        return sorted(parts, key=lambda part: -1 if part.position is None else part.position) or [self]

    @property
    def first_hand_reference(self) -> Callable[[], torch.Tensor] | None:
        """A function that computes `expected` once more, for this call only."""
        if self.reference is not None:
            return functools.partial(self.expected_for, self.call)
        return self.fixed_reference and functools.partial(self.fixed_reference, ())

    def name(self, position: int) -> str:
        """Returns the name of the output at this position."""
        return output_name(self.call, self.returned, position)

    def actual_in(self, tensors: list[torch.Tensor]) -> torch.Tensor:
        """Returns what the test compares, given the tensors of a call."""
        if isinstance(self.actual, Recipe):
            return self.actual(tensors)
        return tensors[self.actual or 0]

    def expected_for(self, call: SavedCall) -> torch.Tensor:
        """Computes the reference for the arguments of this call."""
        if isinstance(self.reference, Recipe):
            return self.reference(call.cpu_tensors())
        args, kwargs = call.restore("cpu")
        result = load_reference(self.reference or "")(*args, **kwargs)
        results = result if isinstance(result, list | tuple) else [result]
        return torch.as_tensor(results[min(self.result_index, len(results) - 1)])


def load_reference(name: str) -> Callable[..., Any]:
    """Returns the function that FILE.py:FUNCTION names.

    An OpDef's outputs may be passed by name, for their starting values. The function gets only those that it asks for.
    """
    path, _, attribute = name.rpartition(":")
    function = runpy.run_path(path)[attribute]
    if not inspect.isfunction(function):
        return function
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        kept = {key: value for key, value in kwargs.items() if key in parameters or not leaves(value)}
        return function(*args, **kept)

    return call
