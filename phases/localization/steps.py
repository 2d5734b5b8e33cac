"""The expected value of each probed step: an input, the step recomputed from its dumped operands, or the reference."""

from collections.abc import Callable

import numpy as np

from ...core.tolerance import STANDARD, Tolerance
from ...core.trial import Outcome
from ...instrument import api
from ...instrument.dumps import Dump
from ...instrument.flow import storage_of
from ...instrument.probes import Probe
from ...instrument.program import Program
from ...instrument.syntax import Node

# A dump has six decimals.
_PRINTED = 1e-6
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    **dict(zip(api.BINARY, (np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum), strict=True)),
    **dict(zip(api.WITH_SCALAR, (np.add, np.multiply, np.maximum, np.minimum), strict=True)),
    "Exp": np.exp,
    "Ln": np.log,
    "Sqrt": np.sqrt,
    "Abs": np.abs,
    "Tanh": np.tanh,
    "Cast": np.positive,
}

Verdict = tuple[bool | None, str]


class StepChecker:
    """Takes the dumps in order. `output_index` is the output element that a dump from `start` lines up with."""

    def __init__(self, program: Program, baseline: Outcome, output_index: int | None, start: int) -> None:
        self._program, self._baseline, self._index, self._start = program, baseline, output_index, start
        self._vectors = {vector.call: vector for vector in api.vector_calls(program)}
        # By tensor: the last dump, and what it would hold had no step rounded.
        self._known: dict[object, tuple[np.ndarray, np.ndarray]] = {}
        writes = baseline.writes()
        writer = writes.writer[output_index] if writes and output_index is not None else -1
        # Past the end of a short tile, a dump shows leftovers.
        self._lanes = int((writes.writer[output_index:][:64] == writer).sum()) if writes and writer >= 0 else 64

    def check(self, probe: Probe, dump: Dump) -> Verdict:
        values = exact = dump.values[: min(self._lanes, int(dump.label["size"]) - int(dump.label["start"]))]
        if int(dump.label["start"]) != self._start:
            return None, "a shorter tensor, which does not line up with the output"
        if probe.desc == 0:
            verdict = self._against_inputs(values)
        elif probe.desc == 2:
            verdict = self._against_reference(values, dump.dtype)
        else:
            verdict, exact = self._recomputed(probe, values, dump.dtype)
        self._known[self._key(probe.tensor if isinstance(probe.tensor, Node) else probe.call.node)] = values, exact
        return verdict

    def _key(self, tensor: Node) -> object:
        index = api.index_of(tensor)
        return frozenset(storage_of(self._program, tensor)), index and index.compact

    def _against_inputs(self, values: np.ndarray) -> Verdict:
        expected, index = self._baseline.expected, self._index
        if expected is None or index is None:
            return None, "no output position to hold it against"
        alike = [tensor for tensor in self._baseline.inputs.values() if tensor.size == expected.size]
        if any(_same(values, tensor[index:]) for tensor in alike):
            return True, f"holds the input from element {index}"
        for tensor in self._baseline.inputs.values():
            starts = np.flatnonzero(np.abs(tensor.astype(np.float64) - values[0]) <= _PRINTED)[:4096]
            for start in (start for start in starts if _same(values, tensor[start:])):
                if tensor.size != expected.size:
                    return None, f"holds an input of another shape from element {start}"
                return False, f"holds the input from element {start}, but this tile's output starts at {index}"
        return (False, "holds values that are in no input") if alike else (None, "no input has the output's shape")

    def _against_reference(self, values: np.ndarray, dtype: str) -> Verdict:
        if self._baseline.expected is None or self._index is None or dtype != self._baseline.dtype:
            return None, "no output position to hold it against"
        expected = self._baseline.expected.ravel()[self._index :][: len(values)]
        return _compared(values[: len(expected)], expected, dtype, "the reference")

    def _recomputed(self, probe: Probe, values: np.ndarray, dtype: str) -> tuple[Verdict, np.ndarray]:
        vector, function = self._vectors[probe.call], _FUNCTIONS.get(probe.call.name)
        operands = [self._known.get(self._key(tensor)) for tensor in vector.sources]
        scalars = [_number(probe.call.arguments[2])] if probe.call.name in api.WITH_SCALAR else []
        usable = [operand for operand in operands if operand and len(operand[0]) == len(values)]
        usable = [operand for operand in usable if not np.isnan(operand[0]).all()]
        if not function or not vector.count or len(usable) < len(operands) or None in scalars or dtype not in STANDARD:
            return (None, "not recomputed"), values
        with np.errstate(all="ignore"):
            exact = function(*(operand[1] for operand in usable), *scalars)
            # How far the six printed decimals of the inputs can move the result.
            nudged = [
                [operand[1] + _PRINTED * (i == k) for i, operand in enumerate(usable)] for k in range(len(usable))
            ]
            slack = np.nan_to_num(sum(np.abs(function(*inputs, *scalars) - exact) for inputs in nudged))
        return _compared(values, exact, dtype, "the exact result of the steps so far", 4 * slack), exact


def _number(node: Node) -> float | None:
    text = node.stripped().compact.removeprefix("half(").rstrip(")fF")
    try:
        return float(text)
    except ValueError:
        return None


def _same(values: np.ndarray, tensor: np.ndarray) -> bool:
    part = tensor[: len(values)]
    return len(part) > 0 and not Tolerance(0, _PRINTED).mismatches(values[: len(part)], part.astype(np.float64)).any()


def _compared(
    values: np.ndarray, expected: np.ndarray, dtype: str, against: str, slack: np.ndarray | float = 0.0
) -> Verdict:
    wrong = Tolerance(2 * STANDARD.get(dtype, 0), 4 * _PRINTED).mismatches(values, expected)
    with np.errstate(invalid="ignore"):
        wrong &= ~(np.abs(values - expected) <= slack)
    if not wrong.any():
        return True, f"matches {against}"
    first = wrong.argmax()
    return False, f"has {values[first]:.6g} where {against} is {expected[first]:.6g}"
