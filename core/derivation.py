"""How a kernel computed some wrong elements, value by value, beside how the reference computes them."""

from dataclasses import dataclass, field
from typing import Literal

from .lineage import InputRange
from .messages import Message, say, verbatim
from .trace import Site

# A step with values of several roles has the first of them. No data goes into a constant or an index.
Role = Literal["load", "sum", "extreme", "step", "constant", "index"]
# Some elements of a tensor, as the least and the greatest of their coordinates on each axis.
Box = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class ReferenceStep:
    """One basic operation of the reference, or one of its inputs."""

    name: str  # such as "sqrt", or the input's own
    part_of: str  # the fused operation that it comes from, such as "layer_norm"; or nothing
    operands: tuple[int, ...]  # earlier steps
    count: int  # of its elements that go into the first wrong one
    examples: tuple[float, ...]  # for each wrong element, the first of those; nothing if there are none
    is_input: bool = False
    is_pointwise: bool = False


def step_title(name: str, part_of: str, is_input: bool) -> Message:
    """Returns what a step of the reference is called in a sentence."""
    if is_input:
        return say("input {name}", name=name) if name else say("constant")
    if part_of in ("", name):
        return verbatim(name)
    return say("{step} in {operation}", step=name, operation=part_of)


@dataclass(frozen=True)
class Counterpart:
    """The step of the reference that has the values of a step of the kernel."""

    step: int
    is_in_parts: bool = False  # the kernel's values add up to it
    is_certain: bool = True  # false where it has so many values that any would have been found among them


@dataclass(frozen=True)
class Misreading:
    """Elements of an argument that go into a wrong element in the kernel, and not in the reference."""

    element: int
    tensor: str
    read: Box  # all that the step reads for that element
    wanted: Box  # what the reference uses
    is_surplus: bool  # the kernel reads all of those as well
    takers: tuple[int, ...]  # the steps that take the others
    is_at_hand: bool  # the copies that brought them brought the wanted ones too
    wrong_index: int | None  # the step that has the wrong part of their offsets
    axis: int | None  # if that part is their coordinate on one axis


@dataclass(frozen=True)
class ProductMistake:
    """How the kernel has misread a factor of a matrix product, for the first wrong element."""

    kind: Literal[
        "transposed",
        "nd-as-nz",
        "nz-as-nd",
        "pitch",
        "offset",
        "stuck",
        "lost",
        "tail",
        "doubled",
        "overrun",
        "not-cleared",
    ]
    tensor: str
    depth: int  # the terms that the reference sums
    along: tuple[int, int] = (0, 0)  # the first places along K that are concerned, with both ends included
    amount: int = 0  # of terms; or the pitch that was used, or the first element that was read
    wanted: int = 0  # the tensor's own pitch, or the first element that the reference uses
    load: int = 0  # the step that reads it
    parameter: int | None = None  # the position of the kernel's parameter that it is read from


@dataclass(frozen=True)
class Contrast:
    """A step as it is for right elements nearby."""

    example: float
    takes: int = 0
    has_counterpart: bool = False
    intruders: tuple[int, ...] = ()  # for the wrong element, it takes their values in place of others


@dataclass(frozen=True)
class Rescue:
    """The first step whose values could be replaced in mid-run, with the reference's, to make the elements right."""

    step: int
    reference_step: int
    tried: frozenset[int]  # the earlier steps at which that was tried in vain


@dataclass
class KernelStep:
    """One call or statement, with what it contributed to the wrong elements."""

    site: Site | None  # None for a statement of scalar code
    statement: int | None  # its number among the watched ones
    api: str  # nothing for a statement
    role: Role
    examples: tuple[float, ...]  # its last value for each wrong element that it has a part in
    count: int = 1  # of its values that go into the first of them
    operands: list[int] = field(default_factory=list)  # other steps
    is_argument: bool = False  # it is what the statement passes to a function
    # For a scalar that no watched statement made, such as a field of the tiling: which of its statement's operands.
    arrives_as: int | None = None
    core: int = 0
    tile: int = 0
    counterpart: Counterpart | None = None
    takes: int = 0  # how many of its operands' values, with data in them, go into the first wrong element
    parameter: int | None = None  # of a load: the position of the kernel's parameter that it reads from
    is_in_order: bool = True  # a load's addresses only rise, or only fall
    misreading: Misreading | None = None
    is_unknown: bool = False  # it loads values that are nowhere in the reference
    contrast: Contrast | None = None  # None if it has no part in the right elements

    @property
    def example(self) -> float:
        return self.examples[0]

    @property
    def has_data(self) -> bool:
        return self.role not in ("constant", "index")

    @property
    def is_common_scalar(self) -> bool:
        """Whether it is a statement of scalar code with one value for all the wrong elements."""
        return self.site is None and len(set(self.examples)) == 1


@dataclass
class Derivation:
    """The two computations of some wrong elements. The kernel's steps are in their order, and the last is stored."""

    statements_run: frozenset[int]  # on any core
    # The first value of each scalar that no watched statement made, by its statement and its place among the operands.
    arrivals: dict[tuple[int, int], float] = field(default_factory=dict)
    element: int = 0  # the first of the wrong elements
    right_element: int | None = None  # the first of the right ones that they were compared with
    kernel: list[KernelStep] = field(default_factory=list)
    inputs: list[InputRange] = field(default_factory=list)  # what goes into the first
    is_from_host: bool = False  # so does memory that the host code made
    reference: list[ReferenceStep] = field(default_factory=list)  # the last is the expected output
    is_compared_as_stored: bool = True  # false if the test computes further with the output
    unread: list[str] = field(default_factory=list)  # arguments that go into the first only in the reference
    rescue: Rescue | None = None
    product_mistake: ProductMistake | None = None

    def is_shared(self, number: int, certainly: bool = False) -> bool:
        """Tells whether the reference has the values of this step of the kernel."""
        step = self.kernel[number]
        return step.has_data and step.counterpart is not None and (step.counterpart.is_certain or not certainly)

    def leading_to_shared(self, certainly: bool = False) -> set[int]:
        """Returns the shared steps, and all that they are computed from."""
        found = {number for number in range(len(self.kernel)) if self.is_shared(number, certainly)}
        waiting = list(found)
        while waiting:
            new = set(self.kernel[waiting.pop()].operands) - found
            found |= new
            waiting += new
        return found

    def strays(self) -> list[int]:
        """Returns the steps that leave the reference's path for good.

        A right kernel need not take the reference's steps. So a value with no counterpart is in order if a later one,
        which was computed from it, has one.
        """
        on_path = self.leading_to_shared()
        return [number for number, step in enumerate(self.kernel) if step.has_data and number not in on_path]

    def steps_to_come(self) -> list[int]:
        """Returns the reference's steps that lie beyond all that the kernel is known to have."""
        shared = (step for number, step in enumerate(self.kernel) if self.is_shared(number, certainly=True))
        behind = {step.counterpart.step for step in shared if step.counterpart and not step.counterpart.is_in_parts}
        for number in reversed(range(len(self.reference))):
            if number in behind:
                behind.update(self.reference[number].operands)
        return [number for number, step in enumerate(self.reference) if step.count and number not in behind]
