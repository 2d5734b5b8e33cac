"""Keeps the outcome of every comparison that a test makes of the operator's outputs.

A test may compare, and then only print the result or swallow the error. The account has such failures too, so that
the test's own verdict is not all there is to go by.
"""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from ....core.silent_failures import CallStack, OutputId, SilentFailure
from ....core.tolerance import Tolerance
from ..cases.tensors import as_array

_SAMPLED = 4096  # elements that stand for a tensor's values


class ComparedValues(NamedTuple):
    """Identifies the operator's side of a comparison, so that two checks of the same values can be matched."""

    outputs: tuple[OutputId, ...]  # that the values were made from
    size: int
    digest: int

    @staticmethod
    def of(outputs: tuple[OutputId, ...], values: torch.Tensor) -> "ComparedValues":
        sample = as_array(values).ravel()[:: values.numel() // _SAMPLED + 1].astype(np.float64)
        return ComparedValues(outputs, values.numel(), zlib.crc32(sample.tobytes()))


@dataclass(eq=False)
class AccountEntry:
    """One comparison.

    Some, such as `allclose`, end in a verdict. Others, such as a subtraction or `isclose`, give a tensor, from which
    the test may take measures of the error and hold them to bounds.
    """

    site: CallStack
    values: ComparedValues
    tolerance: Tolerance | None  # None for a bare subtraction
    has_verdict: bool
    differs: bool  # the verdict was a failure; with none, the sides are further apart than rounding could put them
    met: set[float] = field(default_factory=set)  # the measures that were within a bound of the test's
    missed: set[float] = field(default_factory=set)

    @property
    def has_failed(self) -> bool:
        if self.has_verdict or not (self.met or self.missed):
            return self.differs
        # A measure that misses one bound and meets another was only being graded.
        return bool(self.missed - self.met)

    @property
    def has_passed_a_check(self) -> bool:
        if self.has_verdict:
            return not self.differs
        return bool(self.met)


class Account:
    """The comparisons of one test, in their order."""

    def __init__(self) -> None:
        self.entries: list[AccountEntry] = []

    @property
    def failed_sites(self) -> frozenset[CallStack]:
        return frozenset(entry.site for entry in self.entries if entry.has_failed)

    def silent_failures(self) -> list[SilentFailure]:
        """Returns the first failure at each site that the same values did not make up for in another comparison."""
        passed = [entry for entry in self.entries if entry.has_passed_a_check]
        passed_a_check = {entry.values for entry in passed}
        passed_a_verdict = {entry.values for entry in passed if entry.has_verdict}
        failures: dict[CallStack, SilentFailure] = {}
        for entry in self.entries:
            if not entry.has_failed or entry.values in passed_a_verdict:
                continue
            # A test often tries exact equality first, and any check that follows is then its real one.
            if entry.tolerance == Tolerance() and entry.values in passed_a_check:
                continue
            is_firm = entry.has_verdict and entry.values.size > 1 and entry.values not in passed_a_check
            failures.setdefault(entry.site, SilentFailure(entry.site, entry.values.outputs, is_firm))
        return list(failures.values())
