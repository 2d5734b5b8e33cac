"""Holds the values of one dump against an input, the expected output, or a value that the reference computes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.messages import Message, say
from ...core.tolerance import STANDARD, Tolerance
from ...core.trial import Outcome
from ...instrument.ascendc.cube import FRACTAL_LINES

PRINTED_STEP = 1e-6  # a dump has six decimals
MOST_LANES = 64  # that are read of one dump
SHOWN_VALUES = 4  # of a dump in the report; so many also identify a place in an input
_MOST_PLACES = 4096  # in one input, at which a dump's first value is followed up


@dataclass(frozen=True)
class DumpVerdict:
    """How a dump compares with what it should be."""

    matches: bool | None  # None: there was nothing to hold it against
    note: Message  # goes on from the tensor's name, as in "matches the reference"
    expected: np.ndarray | None = None
    first_wrong: int = 0  # lane


NOTHING_TO_COMPARE = DumpVerdict(None, say("has nothing to be held against"))


@dataclass
class ReferenceWindow:
    """What the reference says of the elements that are dumped."""

    baseline: Outcome
    index: int  # the output element that lines up with element `start` of a probed tensor
    start: int
    intermediates: list[tuple[str, np.ndarray]]  # by operation, from that element on
    pitch: int = 0  # if the element is one of L0C: how far apart the rows of the output are

    @cached_property
    def lanes(self) -> int:
        """Returns how many elements of a dump belong to the tile. Past the end of a short one, it shows leftovers."""
        writes = self.baseline.writes()
        if writes is None:
            return MOST_LANES
        writers = writes.writer[self.index :][:MOST_LANES]
        if len(writers) == 0 or writers[0] < 0:
            return MOST_LANES
        return int((writers == writers[0]).sum())


def against_inputs(values: np.ndarray, reference: ReferenceWindow) -> DumpVerdict:
    """Judges a load, which should hold some input from the element at which this tile's output starts."""
    expected, index = reference.baseline.expected, reference.index
    if expected is None:
        return NOTHING_TO_COMPARE
    inputs = list(reference.baseline.inputs.values())
    alike = [tensor for tensor in inputs if tensor.size == expected.size]
    if any(_starts_with(tensor[index:], values) for tensor in alike):
        return DumpVerdict(True, say("holds the input from element {index}", index=index), values)
    if len(values) > SHOWN_VALUES and any(_starts_with(tensor[index:], values[:SHOWN_VALUES]) for tensor in alike):
        note = say("starts with the input from element {index}, and goes on with padding or another row", index=index)
        return DumpVerdict(None, note)
    for tensor in inputs:
        start = _find_in(tensor, values[:SHOWN_VALUES])
        if start is None:
            continue
        if tensor.size != expected.size:
            return DumpVerdict(None, say("holds an input of another shape from element {start}", start=start))
        note = say(
            "holds the input from element {start}, but this tile's output starts at {index}", start=start, index=index
        )
        return DumpVerdict(False, note, tensor[index : index + len(values)])
    if not alike:
        return DumpVerdict(None, say("has no input of the output's shape to be held against"))
    if any(launch.is_mixed for launch in reference.baseline.launches):
        return DumpVerdict(None, say("holds values that are in no input, and may be another core's"))
    return DumpVerdict(False, say("holds values that are in no input"))


def source_of_matrix(values: np.ndarray, baseline: Outcome) -> DumpVerdict:
    """Says where a dump of L1 comes from. Which part of a factor belongs there depends on the step along K."""
    for name, tensor in baseline.inputs.items():
        if (start := _find_in(tensor, values[:SHOWN_VALUES])) is not None:
            return DumpVerdict(None, say("holds `{name}` from element {start}, in L1", name=name, start=start))
    return DumpVerdict(None, say("holds values in L1 that are in no input"))


def against_output_rows(values: np.ndarray, reference: ReferenceWindow) -> DumpVerdict:
    """Judges sums on their way out of L0C, of which each line of a fractal is part of one row of the output."""
    baseline, writes = reference.baseline, reference.baseline.writes()
    if baseline.expected is None or writes is None:
        return NOTHING_TO_COMPARE
    lines, columns = np.divmod(np.arange(len(values)), FRACTAL_LINES)
    elements = reference.index + lines * reference.pitch + columns
    is_inside = elements < baseline.expected.size
    is_inside[is_inside] = writes.writer[elements[is_inside]] == writes.writer[reference.index]
    expected = values.astype(np.float64)  # what is not stored is right whatever it is
    expected[is_inside] = baseline.expected.ravel()[elements[is_inside]]
    return compare(values, expected, baseline.dtype, say("the reference"))


def against_output(values: np.ndarray, dtype: str, reference: ReferenceWindow) -> DumpVerdict:
    """Judges a tensor on its way out, which should hold the expected output."""
    baseline = reference.baseline
    if baseline.expected is None or dtype != baseline.dtype:
        return NOTHING_TO_COMPARE
    expected = baseline.expected.ravel()[reference.index :][: len(values)]
    return compare(values[: len(expected)], expected, dtype, say("the reference"))


def matching_intermediate(values: np.ndarray, dtype: str, reference: ReferenceWindow) -> str | None:
    """Returns the reference's first operation whose result is these values."""
    if len(np.unique(values)) <= 1:
        return None  # equal values, as after a clamp or with a constant input, could match anything by chance
    for operation, result in reference.intermediates:
        if len(result) >= len(values) and not _wrong_lanes(values, result[: len(values)], dtype).any():
            return operation
    return None


def compare(
    values: np.ndarray, expected: np.ndarray, dtype: str, source: Message, slack: np.ndarray | float = 0.0
) -> DumpVerdict:
    """Compares two arrays, where `source` names the expected one. A difference within `slack` is allowed too."""
    wrong = _wrong_lanes(values, expected, dtype, slack)
    if not wrong.any():
        return DumpVerdict(True, say("matches {source}", source=source), expected)
    lane = int(wrong.argmax())
    note = say(
        "has {value:.6g} where {source} is {expected:.6g}",
        value=float(values[lane]),
        source=source,
        expected=float(expected[lane]),
    )
    return DumpVerdict(False, note, expected, first_wrong=lane)


def _wrong_lanes(values: np.ndarray, expected: np.ndarray, dtype: str, slack: np.ndarray | float = 0.0) -> np.ndarray:
    """Marks what is off by more than twice the type's standard error, and more than printing explains."""
    wrong = Tolerance(2 * STANDARD.get(dtype, 0), 4 * PRINTED_STEP).mismatches(values, expected)
    with np.errstate(invalid="ignore"):
        is_within_slack = np.abs(values - expected.astype(np.float64)) <= slack
    return wrong & ~is_within_slack


def _starts_with(tensor: np.ndarray, values: np.ndarray) -> bool:
    """Tells whether the tensor's first elements are these printed values, as far as it has any."""
    part = tensor[: len(values)].astype(np.float64)
    return len(part) > 0 and not Tolerance(0, PRINTED_STEP).mismatches(values[: len(part)], part).any()


def _find_in(tensor: np.ndarray, values: np.ndarray) -> int | None:
    """Returns the first element of the tensor from which it holds these printed values."""
    starts = np.flatnonzero(np.abs(tensor.astype(np.float64) - values[0]) <= PRINTED_STEP)[:_MOST_PLACES]
    return next((int(start) for start in starts if _starts_with(tensor[start:], values)), None)
