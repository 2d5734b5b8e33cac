"""How elements of an output came to be."""

from dataclasses import dataclass

import numpy as np

from .trace import Site


@dataclass(frozen=True)
class Step:
    """One execution of an API call."""

    site: Site
    api: str
    core: int
    tile: int


@dataclass(frozen=True)
class InputRange:
    """`count` elements of an argument, from `first` elements after its start in memory."""

    argument: str
    first: int
    count: int


@dataclass(frozen=True)
class Provenance:
    """The steps and the input elements from which one element of an output was computed."""

    element: int
    steps: list[Step]  # each site once, at its last visit, in order of execution
    inputs: list[InputRange]
    from_host: bool  # it also depends on a tensor that the host code made, such as a padded copy
    complete: bool  # false if a way through scalar code was not seen, or there were too many ranges to list


@dataclass(frozen=True)
class RoundingShare:
    """A site's part in the elements' rounding error. One that `cancels` made none of it, but magnified that part."""

    site: Site
    api: str
    dtype: str
    share: float
    cancels: bool
    accumulates: bool  # its results come back to it as operands


@dataclass
class Lineage:
    """What following some elements of an output back through the kernel has shown."""

    elements: np.ndarray
    rounding_errors: np.ndarray  # of each: its distance from what exact arithmetic would give
    shares: list[RoundingShare]  # the largest first
    provenance: Provenance | None  # of the first; None if the run was too long to log
