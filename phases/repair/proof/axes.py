"""The axes along which a call's inputs can change size, and what the tests show that the operator is meant for."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ....core.case import Case, Shape, tied_shape

Shapes = tuple[Shape, ...]  # of a call's inputs
Place = tuple[int, int]  # an input, and one of its axes
_POWERS_OF_TWO = 1 << 30


@dataclass(frozen=True)
class Axis:
    """Axes of several inputs that change together. The first is that of the largest input."""

    places: tuple[Place, ...]
    size: int
    tested: frozenset[int]
    step: int  # the alignment that every test has, and that the operator may therefore rely on

    @property
    def is_leading(self) -> bool:
        return all(axis == 0 for _, axis in self.places)

    def size_in(self, shapes: Shapes) -> int:
        tensor, axis = self.places[0]
        return shapes[tensor][axis]


class Domain:
    def __init__(self, case: Case, calls: Sequence[Shapes], units: Collection[int], cores: Collection[int]) -> None:
        """`units` are the sizes that the source names, and `cores` the numbers of cores that share the work."""
        self.own = tuple(tensor.shape for tensor in case.inputs)
        self._calls = [self.own, *(call for call in calls if len(call) == len(self.own) and all(map(math.prod, call)))]
        self._units, self._cores = units, cores
        self._order = sorted(range(len(self.own)), key=lambda tensor: -math.prod(self.own[tensor]))
        self.axes = [self._axis(places) for places in self._tied()]

    def resized(self, sizes: Mapping[Axis, int]) -> Shapes:
        new = {place: size for axis, size in sizes.items() for place in axis.places}
        return tuple(
            tuple(new.get((tensor, axis), size) for axis, size in enumerate(shape))
            for tensor, shape in enumerate(self.own)
        )

    def is_aligned(self, shapes: Shapes) -> bool:
        """Whether it keeps the alignment that all the tests have: of each axis, of the rows and of the whole."""
        main = self._order[0]
        for count in (math.prod, lambda shape: math.prod(shape[:-1])):
            if count(shapes[main]) % self._step([count(call[main]) for call in self._calls]):
                return False
        return all(axis.size_in(shapes) % axis.step == 0 for axis in self.axes)

    def is_beyond_tests(self, shapes: Shapes) -> bool:
        is_longer = any(axis.size_in(shapes) > max(axis.tested) for axis in self.axes)
        return is_longer or elements_of(shapes) > max(map(elements_of, self._calls))

    def _tied(self) -> list[tuple[Place, ...]]:
        """Axes go together if they are equal in every call that the tests make."""
        alike = [call for call in self._calls if list(map(len, call)) == list(map(len, self.own))]
        groups: dict[Shape, list[Place]] = {}
        for tensor in self._order:
            for axis in range(len(self.own[tensor])):
                groups.setdefault(tuple(call[tensor][axis] for call in alike), []).append((tensor, axis))
        found = []
        for sizes, places in groups.items():
            first = places[0][0]
            if set(sizes) == {1} and first != self._order[0]:
                continue  # it is broadcast, or holds a single number
            if len({tensor for tensor, _ in places}) == len(places):
                found.append(tuple(places))
            else:
                found += [self._by_position(first, axis) for tensor, axis in places if tensor == first]
        return found

    def _by_position(self, tensor: int, axis: int) -> tuple[Place, ...]:
        """In a square, sizes cannot tell which axis another input follows."""
        old = self.own[tensor]
        new = (*old[:axis], old[axis] + 1, *old[axis + 1 :])
        places = [
            (other, at)
            for other in self._order
            for at, size in enumerate(tied_shape(self.own[other], old, new))
            if size != self.own[other][at] and other != tensor
        ]
        return ((tensor, axis), *places)

    def _axis(self, places: tuple[Place, ...]) -> Axis:
        tensor, axis = places[0]
        rank, tested = len(self.own[tensor]), []
        for shape in (call[tensor] for call in self._calls):
            if len(shape) == rank:
                tested.append(shape[axis])
            elif rank == 1:
                tested.append(math.prod(shape))
            elif len(shape) > 1 or axis == rank - 1:
                tested.append(math.prod(shape[-1:] if axis == rank - 1 else shape[:-1]))
        return Axis(places, self.own[tensor][axis], frozenset(tested), self._step(tested))

    def _step(self, sizes: Sequence[int]) -> int:
        """A test of 300 elements shows that 4 is alignment enough, unless the source itself counts in hundreds."""
        common = math.gcd(*sizes)
        shared = [math.gcd(common, other) for other in (_POWERS_OF_TWO, *self._cores)]
        return math.lcm(*shared, *(unit for unit in self._units if common % unit == 0)) or 1


def elements_of(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes))
