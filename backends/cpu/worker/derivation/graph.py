"""The engine's graph of values, and the slice of it that lies behind one element."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .....core.derivation import Role

# Values of `Maker.part`, as in emulator/engine/shadows/value_graph.h.
ARGUMENT = -2


class Maker(NamedTuple):
    """A call or a statement that makes values."""

    key: int
    site: int  # 0 for a statement
    api: str
    statement: int  # negative if none was watched
    part: int  # from 0 up, an operand that no watched statement made
    first_value: float


class Value(NamedTuple):
    """One value that the kernel had."""

    maker: int
    role: Role
    dtype: str
    number: float
    operands: list[int]
    source: int  # the address that a load has it from
    core: int
    tile: int


class Graph:
    """The values behind some elements. Each comes after its operands."""

    def __init__(self, answer: dict[str, Any]) -> None:
        self.makers = [Maker(*row) for row in answer["makers"]]
        self.values = [Value(*row) for row in answer["values"]]
        self.has_data: list[bool] = []  # by value: whether an input went into it
        for value in self.values:
            self.has_data.append(value.role == "load" or any(self.has_data[operand] for operand in value.operands))

    def role_of(self, place: int) -> Role:
        value = self.values[place]
        if self.has_data[place]:
            return value.role
        return "constant" if "float" in value.dtype else "index"

    def slice_behind(self, root: int) -> "Slice":
        seen, waiting, handed = {root}, [root], {root}
        while waiting:
            value = self.values[waiting.pop()]
            handed.update(operand for operand in value.operands if self.values[operand].maker != value.maker)
            waiting += {operand for operand in value.operands if operand not in seen}
            seen.update(value.operands)
        by_maker = defaultdict(list)
        for place in sorted(handed):
            by_maker[self.values[place].maker].append(place)
        return Slice(self, root, sorted(seen), dict(by_maker))


@dataclass(frozen=True)
class Slice:
    """The values that go into one element."""

    graph: Graph
    root: int
    places: list[int]
    handed_on: dict[int, list[int]]  # by maker, those that another takes. A running sum has only its last.

    def numbers_of(self, maker: int) -> np.ndarray:
        return np.array([self.graph.values[place].number for place in self.handed_on.get(maker, ())])

    def taken_by(self, maker: int) -> int:
        """Counts the values of other makers, with data in them, that go into this one's."""
        values = self.graph.values
        taken = {operand for place in self.places if values[place].maker == maker for operand in values[place].operands}
        return sum(values[place].maker != maker and self.graph.has_data[place] for place in taken)

    def uses_by(self, maker: int) -> Counter[int]:
        """Counts how often this maker's values have an operand with data in it, by that operand's maker."""
        values = self.graph.values
        own = (values[place] for place in self.places if values[place].maker == maker)
        return Counter(values[place].maker for value in own for place in value.operands if self.graph.has_data[place])

    def loads(self) -> list[int]:
        """Returns the values that are elements of a tensor in GM."""
        return [place for place in self.places if self.graph.values[place].role == "load"]
