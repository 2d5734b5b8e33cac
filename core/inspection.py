"""The values that one line has had: what `inspect` asks of a backend, and the answer."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

# Stands for the host among the numbers of cores, as in emulator/engine/inspection/inspection.h.
HOST = -1

# Why a step of the reference is shown beside some values:
#   stored   they are what the kernel stores in the output
#   placed   at this or at other visits, the line has the step's values for the part of the output that it works on
#   found    they are a stretch of the step's values, wherever that lies
#   alike    no step has them, and they rise and fall with this one
Fit = Literal["stored", "placed", "found", "alike"]


@dataclass(frozen=True)
class Inspect:
    """Asks for one visit of the line that has snapshots."""

    core: int | None = None  # its GetBlockIdx; by default, the first of each kind to come to the line
    visit: int = 0
    ends_the_call: bool = False  # right after a visit on the host, since the call would crash later


@dataclass(frozen=True)
class Beside:
    """The values of a step of the reference that stand beside the first elements of a snapshot."""

    step: str
    part_of: str  # as in `ReferenceStep`, as is the next
    is_input: bool
    fit: Fit
    start: tuple[int, ...]  # the coordinates, within the step, of the first value
    values: np.ndarray  # flat
    differs: np.ndarray  # for each value, whether the kernel's is further off than rounding explains


@dataclass
class Snapshot:
    """The value of one expression at one visit."""

    number: int  # of the expression
    core: int
    visit: int
    dtype: str
    place: str  # a memory, "register", or for a C++ variable "scalar" or "array"
    elements: int  # `values` lacks the last of very many
    values: np.ndarray  # in float32, float64 or 64-bit integers
    is_unpacked: bool = False  # a matrix, rearranged row by row from the layout that it has in memory
    is_early: bool = False  # instructions before the line were still waiting for another core
    poisoned: np.ndarray | None = None  # flat: whether fresh memory decides each element
    reference: Beside | None = None
    # For a scalar that matches no step: the steps that have one value for the part of the output that it works on.
    candidates: list[Beside] = field(default_factory=list)
    found_at: Beside | None = None  # where the reference has these values, if that is elsewhere than they belong


@dataclass
class Inspection:
    """All that a call has shown of the line."""

    visits: dict[int, int]  # by core
    snapshots: list[Snapshot] = field(default_factory=list)  # of the wanted visit
    unshowable: set[int] = field(default_factory=set)  # expressions that are no number, tensor or register
    first_wrong: tuple[int, int] | None = None  # the core and the visit that work on the first wrong element
