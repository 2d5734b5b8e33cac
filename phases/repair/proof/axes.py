"""The axes along which a call's inputs can change size, and what the tests show that the operator is meant for."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ....core.case import Case, Shape, tied_shape

Shapes = tuple[Shape, ...]  # of a call's inputs
Place = tuple[int, int]  # an input, and one of its axes
_LARGE_POWER_OF_TWO = 1 << 30  # its common divisor with a size is the largest power of two in that size


@dataclass(frozen=True)
class Axis:
    """Axes of several inputs that change together. The first is that of the largest input."""

    places: tuple[Place, ...]
    size: int  # in the case that is varied
    tested: frozenset[int]
    step: int  # the alignment that every test has, and that the operator may therefore rely on

    @property
    def is_leading(self) -> bool:
        return all(axis == 0 for _, axis in self.places)

    def size_in(self, shapes: Shapes) -> int:
        tensor, axis = self.places[0]
        return shapes[tensor][axis]

    def is_changed_in(self, shapes: Shapes) -> bool:
        return self.size_in(shapes) != self.size


class Domain:
    """The axes of one case, with the sizes and the alignment that the tests' calls have along them."""

    def __init__(self, case: Case, calls: Sequence[Shapes], units: Collection[int], cores: Collection[int]) -> None:
        """Finds the case's axes.

        `units` are the sizes that the source names, and `cores` the numbers of cores that share the work.
        """
        self.own = tuple(tensor.shape for tensor in case.inputs)
        self._calls = [self.own, *(call for call in calls if len(call) == len(self.own) and has_elements(call))]
        self._units, self._cores = units, cores
        self._largest_first = sorted(range(len(self.own)), key=lambda tensor: -math.prod(self.own[tensor]))
        self.axes = [self._axis(places) for places in self._tied_places()]

    def resized(self, sizes: Mapping[Axis, int]) -> Shapes:
        """Returns the case's shapes with these axes changed."""
        shapes = [list(shape) for shape in self.own]
        for axis, size in sizes.items():
            for tensor, position in axis.places:
                shapes[tensor][position] = size
        return tuple(map(tuple, shapes))

    def changed_axes(self, shapes: Shapes) -> list[Axis]:
        return [axis for axis in self.axes if axis.is_changed_in(shapes)]

    def is_aligned(self, shapes: Shapes) -> bool:
        """Tells whether the shapes keep the alignment of all the tests: of the whole, of the rows and of each axis."""
        main = self._largest_first[0]
        for count in (math.prod, _rows):
            if count(shapes[main]) % self._step([count(call[main]) for call in self._calls]):
                return False
        return all(axis.size_in(shapes) % axis.step == 0 for axis in self.axes)

    def is_beyond_tests(self, shapes: Shapes) -> bool:
        """Tells whether the shapes are larger than any test's, on one axis or in all."""
        is_longer = any(axis.size_in(shapes) > max(axis.tested) for axis in self.axes)
        return is_longer or elements_of(shapes) > max(map(elements_of, self._calls))

    def _tied_places(self) -> list[tuple[Place, ...]]:
        """Groups the inputs' axes. They go together if they are equal in every call that the tests make."""
        ranks = [len(shape) for shape in self.own]
        calls = [call for call in self._calls if [len(shape) for shape in call] == ranks]
        by_sizes: dict[tuple[int, ...], list[Place]] = {}
        for tensor in self._largest_first:
            for axis in range(ranks[tensor]):
                by_sizes.setdefault(tuple(call[tensor][axis] for call in calls), []).append((tensor, axis))
        groups = []
        for sizes, places in by_sizes.items():
            largest = places[0][0]
            if set(sizes) == {1} and largest != self._largest_first[0]:
                continue  # it is broadcast, or holds a single number
            is_one_each = len({tensor for tensor, _ in places}) == len(places)
            if is_one_each:
                groups.append(tuple(places))
            else:
                groups += [self._tied_by_position(tensor, axis) for tensor, axis in places if tensor == largest]
        return groups

    def _tied_by_position(self, tensor: int, axis: int) -> tuple[Place, ...]:
        """Ties the other inputs to one axis of a square, where sizes cannot tell which axis they follow."""
        old = self.own[tensor]
        longer = (*old[:axis], old[axis] + 1, *old[axis + 1 :])
        places = [(tensor, axis)]
        for other in self._largest_first:
            if other != tensor:
                following = tied_shape(self.own[other], old, longer)
                places += [(other, at) for at, size in enumerate(following) if size != self.own[other][at]]
        return tuple(places)

    def _axis(self, places: tuple[Place, ...]) -> Axis:
        """Collects the sizes that the tests have on an axis. A shape of another rank is read as rows and columns."""
        tensor, axis = places[0]
        rank = len(self.own[tensor])
        tested = []
        for call in self._calls:
            shape = call[tensor]
            if len(shape) == rank:
                tested.append(shape[axis])
            elif rank == 1:
                tested.append(math.prod(shape))
            elif axis == rank - 1:
                tested.append(shape[-1] if shape else 1)
            elif len(shape) > 1:
                tested.append(_rows(shape))
        return Axis(places, self.own[tensor][axis], frozenset(tested), self._step(tested))

    def _step(self, sizes: Sequence[int]) -> int:
        """Returns the alignment that these sizes show: to a power of two, to the cores, and to the source's units.

        A test of 300 elements shows that 4 is alignment enough, unless the source itself counts in hundreds.
        """
        common = math.gcd(*sizes)
        shared = [math.gcd(common, other) for other in (_LARGE_POWER_OF_TWO, *self._cores)]
        units = [unit for unit in self._units if common % unit == 0]
        return math.lcm(*shared, *units) or 1


def elements_of(shapes: Shapes) -> int:
    """Returns the number of elements in all the inputs together."""
    return sum(map(math.prod, shapes))


def has_elements(shapes: Shapes) -> bool:
    """Tells whether no input is empty."""
    return all(math.prod(shape) > 0 for shape in shapes)


def _rows(shape: Shape) -> int:
    return math.prod(shape[:-1])
