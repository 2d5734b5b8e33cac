"""Which elements of the arguments a kernel reads for an output element, beside those that the reference uses."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from .....core.derivation import Box, Misreading
from .....core.lineage import InputRange
from .....core.trace import Launch, Transfer
from .graph import Slice

# The search for the variable that holds a coordinate looks at this many loads, and this many integers behind each.
_MOST_LOADS, _MOST_INDICES = 64, 64


class Arguments:
    """The tensors of one call, as they lie in GM."""

    def __init__(self, tensors: Mapping[str, torch.Tensor]) -> None:
        self.tensors = tensors
        self._spans = [(name, one.data_ptr(), _span_of(one), one.element_size()) for name, one in tensors.items()]

    def element_at(self, address: int) -> tuple[str, int] | None:
        """Returns the argument that has this address, and how many elements after its start that is."""
        for name, start, elements, size in self._spans:
            if start <= address < start + elements * size:
                return name, (address - start) // size
        return None


def _span_of(tensor: torch.Tensor) -> int:
    if not tensor.numel():
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))


def parameter_with(address: int, launches: Sequence[Launch]) -> int | None:
    """Returns the position of the kernel's parameter whose allocation has this address."""
    for launch in launches:
        for position, base in enumerate(launch.allocations):
            if base is not None and base <= address < base + launch.allocation_bytes.get(base, 0):
                return position
    return None


class Loads:
    """What the loads in one slice have read."""

    def __init__(self, behind: Slice, arguments: Arguments) -> None:
        self.slice = behind
        found = {place: arguments.element_at(behind.graph.values[place].source) for place in behind.loads()}
        self.is_from_host = None in found.values()
        self.elements = {place: element for place, element in found.items() if element}
        self.by_argument: dict[str, set[int]] = defaultdict(set)
        for name, index in self.elements.values():
            self.by_argument[name].add(index)

    def ranges(self) -> list[InputRange]:
        ranges = []
        for name, indices in self.by_argument.items():
            ordered = np.array(sorted(indices))
            runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
            ranges += [InputRange(name, int(run[0]), len(run)) for run in runs]
        return ranges

    def of(self, maker: int) -> dict[int, tuple[str, int]]:
        """Returns the elements that this maker hands on, or nothing if some are no argument's."""
        places = self.slice.handed_on.get(maker, ())
        return {place: self.elements[place] for place in places} if self.elements.keys() >= set(places) else {}


@dataclass(frozen=True)
class Reading:
    """One maker's loads for one output element, all from one argument that the reference uses as well."""

    element: int
    loads: Loads
    name: str
    read: dict[int, int]  # flat indices, by the place of the value
    wanted: np.ndarray  # flat indices

    @property
    def foreign(self) -> list[int]:
        """The places of the values that the reference does not use."""
        is_wanted = np.isin(list(self.read.values()), self.wanted)
        return [place for place, wanted in zip(self.read, is_wanted, strict=True) if not wanted]


def misreading_of(
    readings: Sequence[Reading], arguments: Arguments, launches: Sequence[Launch], numbers: Mapping[int, int]
) -> Misreading | None:
    """Describes the first of these that has foreign elements. `numbers` are those of the steps, by maker."""
    reading = next((reading for reading in readings if reading.foreign), None)
    if reading is None:
        return None
    tensor, graph, foreign = arguments.tensors[reading.name], reading.loads.slice.graph, set(reading.foreign)
    shape = tuple(tensor.shape) or (1,)
    taking = (graph.values[place] for place in reading.loads.slice.places)
    takers = {numbers[value.maker] for value in taking if value.maker in numbers and foreign & set(value.operands)}
    holder, axis = _wrong_index(readings, shape)
    return Misreading(
        element=reading.element,
        tensor=reading.name,
        read=_box(list(reading.read.values()), shape),
        wanted=_box(reading.wanted, shape),
        is_surplus=reading.loads.by_argument[reading.name].issuperset(reading.wanted.tolist()),
        takers=tuple(sorted(takers)),
        is_at_hand=_is_at_hand(reading, tensor, launches),
        axis=axis,
        wrong_index=numbers.get(holder) if holder is not None else None,
    )


def _box(indices: Sequence[int] | np.ndarray, shape: tuple[int, ...]) -> Box:
    return tuple((int(along.min()), int(along.max())) for along in np.unravel_index(indices, shape))


def _wrong_index(readings: Sequence[Reading], shape: tuple[int, ...]) -> tuple[int | None, int | None]:
    """Returns the maker that has the coordinate on the only wrong axis, with that axis; or else the wrong base."""
    axes = _wrong_axes(readings, shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(axes[-1], len(shape))] if axes else []
    if len(axes) == 1:
        holder = _holder_of(readings, lambda index: index // strides[0] % shape[axes[0]])
        if holder is not None:
            return holder, axes[0]
    bases = (_holder_of(readings, lambda index, stride=stride: index - index % stride) for stride in strides[:-1])
    return next((holder for holder in bases if holder is not None), None), None


def _wrong_axes(readings: Sequence[Reading], shape: tuple[int, ...]) -> list[int]:
    wrong = set()
    for reading in readings:
        read, wanted = np.unravel_index(list(reading.read.values()), shape), np.unravel_index(reading.wanted, shape)
        wrong |= {axis for axis in range(len(shape)) if not np.isin(read[axis], wanted[axis]).all()}
    return sorted(wrong)


def _holder_of(readings: Sequence[Reading], part: Callable[[int], int]) -> int | None:
    """Returns the first statement that, behind each load, has this part of its flat index."""
    holders: set[int] | None = None
    numbers = set()
    for reading in readings:
        graph = reading.loads.slice.graph
        for place, index in list(reading.read.items())[:: len(reading.read) // _MOST_LOADS + 1]:
            behind = (graph.values[one] for one in _scalars_behind(reading.loads.slice, place))
            have_it = {value.maker for value in behind if value.number == part(index) and value.operands}
            holders = have_it if holders is None else holders & have_it
            numbers.add(part(index))
    # Many integers are always 0, or always 1.
    return min(holders) if holders and numbers not in ({0}, {1}) else None


def _scalars_behind(behind: Slice, load: int) -> list[int]:
    values, found = behind.graph.values, [load]
    for place in found:  # which grows meanwhile
        if len(found) < _MOST_INDICES:
            found += [one for one in values[place].operands if one not in found and values[one].role != "load"]
    return found[1:]


def _is_at_hand(reading: Reading, tensor: torch.Tensor, launches: Sequence[Launch]) -> bool:
    """Tells whether the copies that brought the foreign elements into UB brought the wanted ones too."""
    values, base = reading.loads.slice.graph.values, tensor.untyped_storage().data_ptr()
    taken = np.array([values[place].source - base for place in reading.foreign])
    core = values[reading.foreign[0]].core
    wanted = tensor.data_ptr() - base + reading.wanted * tensor.element_size()
    is_brought = np.zeros(len(wanted), dtype=bool)
    for copy in (transfer for launch in launches for transfer in launch.transfers or ()):
        if (copy.core, copy.allocation, copy.write) == (core, base, False) and _covered(copy, taken).any():
            is_brought |= _covered(copy, wanted)
    return bool(is_brought.all())


def _covered(copy: Transfer, offsets: np.ndarray) -> np.ndarray:
    """Tells for each of these offsets into an allocation whether the copy has that byte."""
    run = np.clip((offsets - copy.begin) // (copy.step or 1), 0, copy.count - 1)
    within = offsets - copy.begin - run * copy.step
    return (within >= 0) & (within < copy.bytes)
