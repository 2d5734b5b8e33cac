"""How a kernel computed some wrong elements, value by value, beside how the reference computes them."""

from dataclasses import dataclass, field
from typing import Literal

from .trace import Site

# A step with values of several roles has the first of them.
Role = Literal["load", "sum", "extreme", "step", "constant"]


@dataclass(frozen=True)
class ReferenceStep:
    """One basic operation of the reference, or one of its inputs."""

    name: str  # such as "sqrt", or the input's own
    part_of: str  # the fused operation that it comes from, such as "layer_norm"; or nothing
    operands: tuple[int, ...]  # earlier steps
    count: int  # of its elements that go into the first wrong one
    example: float  # the first of those
    is_input: bool = False
    is_pointwise: bool = False


@dataclass(frozen=True)
class Counterpart:
    """The step of the reference that has the values of a step of the kernel."""

    step: int
    is_in_parts: bool = False  # the kernel's values add up to it
    is_certain: bool = True  # false where it has so many values that any would have been found among them


@dataclass
class KernelStep:
    """One call or statement, with what it contributed to the wrong elements."""

    site: Site | None  # None for a statement of scalar code
    statement: int | None  # its number among the watched ones
    api: str  # for a statement, nothing; or "argument" for what it passes to a function
    role: Role
    example: float  # its last value for the first wrong element
    operands: list[int] = field(default_factory=list)  # other steps
    counterpart: Counterpart | None = None
    takes: int = 0  # how many of its operands' values, with data in them, go into the first wrong element


@dataclass
class Derivation:
    """The two computations of some wrong elements. The kernel's steps are in their order, and the last is stored."""

    statements_run: frozenset[int]  # on any core
    element: int = 0  # the first of the elements
    kernel: list[KernelStep] = field(default_factory=list)
    reference: list[ReferenceStep] = field(default_factory=list)  # the last is the expected output
