"""Keeps the outcome of every comparison that a test makes of the operator's outputs."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import torch

from ....core.silent_failures import CallStack, OutputId, SilentFailure
from ....core.tolerance import STANDARD, Tolerance
from ..cases.tensors import as_array

_SAMPLED = 4096  # elements that stand for a tensor's values

# What was compared: outputs, and a digest of the values that the test made of them.
Compared = tuple[tuple[OutputId, ...], int, int]


@dataclass(eq=False)
class Entry:
    """One comparison. A whole one, such as `allclose`, ends in a verdict; the others give a tensor to measure."""

    site: CallStack
    subject: Compared
    tolerance: Tolerance | None
    is_whole: bool
    differs: bool  # a whole one failed, or the sides of another are further apart than rounding could put them
    met: set[float] = field(default_factory=set)  # the measures of it that were within a bound of the test's
    missed: set[float] = field(default_factory=set)

    @property
    def has_failed(self) -> bool:
        """A measure that misses one bound and meets another was only being graded."""
        if self.is_whole or not (self.met or self.missed):
            return self.differs
        return bool(self.missed - self.met)

    @property
    def has_passed_a_check(self) -> bool:
        return not self.differs if self.is_whole else bool(self.met)


def subject_of(outputs: tuple[OutputId, ...], values: torch.Tensor) -> Compared:
    sample = as_array(values).ravel()[:: values.numel() // _SAMPLED + 1].astype(np.float64)
    return outputs, values.numel(), zlib.crc32(sample.tobytes())


def beyond_rounding(dtype: str, expected: np.ndarray) -> Tolerance:
    """Returns a tolerance that any right result of this type meets, for a test whose own bound is unknown."""
    if dtype not in STANDARD:
        return Tolerance()
    finite = expected[np.isfinite(expected)]
    typical = float(np.abs(finite).mean()) if len(finite) else 0.0
    return Tolerance(10 * STANDARD[dtype], 10 * STANDARD[dtype] * typical)


class Account:
    def __init__(self) -> None:
        self.entries: list[Entry] = []

    @property
    def failed_sites(self) -> frozenset[CallStack]:
        return frozenset(entry.site for entry in self.entries if entry.has_failed)

    def silent_failures(self) -> list[SilentFailure]:
        """Returns the first failure at each site that the same values did not make up for in another comparison."""
        passed = [entry for entry in self.entries if entry.has_passed_a_check]
        checked = {entry.subject for entry in passed}
        accepted = {entry.subject for entry in passed if entry.is_whole}
        silent_failures: dict[CallStack, SilentFailure] = {}
        for entry in self.entries:
            is_exact = entry.tolerance == Tolerance()
            if not entry.has_failed or entry.subject in accepted or (is_exact and entry.subject in checked):
                continue
            outputs, size, _ = entry.subject
            is_firm = entry.is_whole and size > 1 and entry.subject not in checked
            silent_failures.setdefault(entry.site, SilentFailure(entry.site, outputs, is_firm))
        return list(silent_failures.values())
