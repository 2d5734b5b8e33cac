"""The formula that a dry run leaves in the output, and sample values to try it on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.pipes import Pipe
from ....instrument.dryrun.record import DryRun, DryStep
from ....instrument.dryrun.values import SIZES, Tensor, Term
from .terms import REDUCTIONS, can_evaluate, name_of, walk

# A longer formula is a loop unrolled, which no document states.
_MOST_TERMS = 200
# The spread of each sample row: ordinary ones, one that saturates activations, and ones on which an epsilon shows.
_ROW_SCALES = (1, 1, 4, 0.3, 0.003)
_POSITIVE_ROW, _LEAST_POSITIVE = 1, 0.1  # for logarithms and roots
_LONGEST_ROW = 4096
# Parameters get values that are no simple multiples of each other.
_FIRST_PARAMETER, _PARAMETER_STEP = 0.37, 0.29


@dataclass(frozen=True)
class ComputedFormula:
    """What a store of a dry run writes to the output."""

    term: Term
    run: DryRun
    store: DryStep

    def samples(self, leaves: Mapping[str, Term], fixed: Mapping[str, float]) -> dict[str, Any]:
        """Returns rows of both signs and of one, large and small, and parameters that all differ."""
        generator = np.random.default_rng(0)
        scales = np.array(_ROW_SCALES)[:, None]
        values: dict[str, Any] = {}
        for number, (name, leaf) in enumerate(leaves.items()):
            rows = generator.normal(size=(len(scales), min(self.run.shape[-1], _LONGEST_ROW))) * scales
            rows[_POSITIVE_ROW] = np.abs(rows[_POSITIVE_ROW]) + _LEAST_POSITIVE
            parameter = fixed.get(name, _FIRST_PARAMETER + _PARAMETER_STEP * number)
            values[name] = rows if leaf.op == "input" else np.float64(parameter)
        return values


def computed_formulas(runs: list[DryRun]) -> Iterator[ComputedFormula]:
    """Yields one for each element type, from the first store of the smallest run in which it can be followed."""
    done: set[str] = set()
    for run in runs:
        if run.element in done or len(run.launches) != 1 or len(run.outputs) != 1 or not run.cores:
            continue
        stores = [step for step in run.cores[0].work if any(span.home is run.outputs[0] for span in step.writes)]
        if stores and not stores[0].is_atomic and _is_plain(stores[0], run):
            done.add(run.element)
            yield ComputedFormula(stores[0].term, run, stores[0])


def _is_plain(store: DryStep, run: DryRun) -> bool:
    """Tells whether each element comes from the same place in the inputs, or from the whole of its row."""
    terms = list(walk(store.term))
    inputs = [term for term in terms if term.op == "input"]
    if len(terms) > _MOST_TERMS or not inputs or not can_evaluate(store.term):
        return False
    start = store.writes[0].begin // SIZES[store.element]
    if any(term.start != start or not isinstance(term.operands[0], Tensor) or not name_of(term) for term in inputs):
        return False
    steps = run.cores[0].work
    loads = [step for step in steps if step.term in inputs and step.pipe is not Pipe.V and step.reads]
    loaded = {step.reads[0].bytes // SIZES[step.element] for step in loads}
    stored = store.writes[0].bytes // SIZES[store.element]
    if any(term.op in REDUCTIONS for term in terms):
        row_length = run.shape[-1]
        return loaded == {row_length} and all(step.count == row_length for step in steps if step.term.op in REDUCTIONS)
    # A scalar taken from one lane of a tile is no function of each element alone.
    return loaded == {stored} and not any(step.name == "GetValue" and stored > 1 for step in steps)
