"""What is known of a case's sizes before any other is tried: its axes, and the pieces that the kernel cuts them in."""

import math
from collections.abc import Collection, Sequence

from ....core import dtypes
from ....core.case import Case
from ....core.trial import Outcome, TestResult
from .axes import Axis, Domain, Shapes, has_elements

STRUCTURAL_SIZE = 8  # an axis up to this long that no test varies may be the three of a point, or the taps of a filter
# From here on a size is seldom in a formula by chance. The roots of smaller ones, such as 0.125, are common factors.
DISTINCTIVE_SIZE = 100


class SizeSpace:
    """A case, its traced runs with and without the patch, and the sizes that the tests and the source name."""

    def __init__(
        self,
        case: Case,
        *,
        after: Outcome,
        before: Outcome,
        tests: Sequence[TestResult],
        numbers: Collection[float],
        cores: int,
    ) -> None:
        """Works out which sizes matter to the case.

        `numbers` are all that the source names, and `cores` is how many the chip has.
        """
        self.case, self.after, self.before, self.cores = case, after, before, cores
        self.named_sizes = {int(number) for number in numbers if number > 1 and float(number).is_integer()}
        arguments = {value for value in case.arguments if type(value) is int and value > 1}
        calls = [tuple(tensor.shape for tensor in inputs) for result in tests for inputs in result.inputs]
        core_counts = {cores, *(run.blocks for run in (after, before) if run.blocks)}
        self.domain = Domain(case, calls, self.named_sizes | arguments, core_counts)
        transfers = [transfer for launch in after.launches for transfer in launch.transfers or ()]
        self._longest_copy = max((transfer.bytes for transfer in transfers), default=0)

    @property
    def can_vary(self) -> bool:
        return bool(self.domain.axes) and has_elements(self.domain.own)

    def is_last(self, axis: Axis) -> bool:
        """Tells whether the axis is the innermost of its largest input."""
        tensor, position = axis.places[0]
        return position == len(self.case.inputs[tensor].shape) - 1

    def element_bytes(self, axis: Axis) -> int:
        tensor, _ = axis.places[0]
        return dtypes.itemsize(self.case.inputs[tensor].dtype)

    def stride_bytes(self, axis: Axis) -> int:
        """Returns the distance between neighbours on this axis."""
        tensor, position = axis.places[0]
        return self.element_bytes(axis) * math.prod(self.case.inputs[tensor].shape[position + 1 :])

    def copied_pieces(self, axis: Axis, run: Outcome) -> list[int]:
        """Lists how much of this axis each copy of the run moves at the most."""
        longest: dict[int, tuple[int, int]] = {}  # by site: the bytes of a row, and the number of rows
        for launch in run.launches:
            for transfer in launch.transfers or ():
                site = transfer.site.key
                longest[site] = max(longest.get(site, (0, 0)), (transfer.bytes, transfer.count))
        stride = self.stride_bytes(axis)
        pieces = [row_bytes // stride for row_bytes, _ in longest.values()]
        if not self.is_last(axis):
            for row_bytes, rows in longest.values():
                pieces += [rows, row_bytes * rows // stride]
        return list(dict.fromkeys(pieces))

    def is_usual(self, axis: Axis, size: int) -> bool:
        """Tells whether a size has the tests' alignment, and is not far from their sizes."""
        longest = max(axis.tested)
        if self._is_taken_in_pieces(axis):
            longest *= 2
        return size % axis.step == 0 and min(axis.tested) / 2 <= size <= longest

    def is_plainly_meant(self, shapes: Shapes) -> bool:
        """Tells whether the tests show that the operator is meant for these shapes."""
        if not self.domain.is_aligned(shapes):
            return False
        return all(self.is_usual(axis, axis.size_in(shapes)) for axis in self.domain.axes)

    def _is_taken_in_pieces(self, axis: Axis) -> bool:
        """Tells whether the kernel splits this axis, so that a longer one needs no more room."""
        return axis.is_leading or 0 < 2 * self._longest_copy <= axis.size * self.stride_bytes(axis)
