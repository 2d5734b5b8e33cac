"""A comparison that failed in a test that did not, and what the test meant by it."""

from dataclasses import dataclass
from typing import Literal

# The lines of the user's code that led to a comparison, innermost first.
CallStack = tuple[tuple[str, int], ...]
# An output: the number of its call within the test, and its position among that call's tensors.
OutputId = tuple[int, int]
# `wanted`: the test requires the two to differ. `tolerated`: it holds the output to another check, which was met.
# `ignored`: nothing in the test answers the failure, so we do.
Ruling = Literal["wanted", "tolerated", "ignored"]


@dataclass(frozen=True)
class SilentFailure:
    """A failed comparison that awaits a ruling."""

    site: CallStack
    outputs: tuple[OutputId, ...]  # those that the compared values came from; empty if that is unknown
    is_firm: bool  # a whole tensor failed at a stated tolerance, and passed no other check that was seen


def function_of(test: str) -> str:
    """Returns the id of a test without its parameters."""
    return test.partition("[")[0]
