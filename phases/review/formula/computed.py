"""The formula that a dry run leaves in the output, and sample values to try it on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....instrument.dryrun.record import DryRun, Step
from ....instrument.dryrun.values import SIZES, Tensor, Term
from .terms import FUNCTIONS, LEAVES, REDUCTIONS, name_of, walk

_MOST_TERMS = 200


@dataclass(frozen=True)
class Computed:
    term: Term
    run: DryRun
    store: Step

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name_of(part) for part in walk(self.term) if part.op in LEAVES))

    def samples(self, leaves: Mapping[str, Term], fixed: Mapping[str, float]) -> dict[str, Any]:
        """Rows of both signs and of one, large and small. Parameters all differ, so that none can pass for another."""
        generator = np.random.default_rng(0)
        scales = np.array([1, 1, 4, 0.3, 0.003])[:, None]
        values: dict[str, Any] = {}
        for number, (name, leaf) in enumerate(leaves.items()):
            rows = generator.normal(size=(len(scales), min(self.run.shape[-1], 4096))) * scales
            rows[1] = np.abs(rows[1]) + 0.1
            values[name] = rows if leaf.op == "input" else np.float64(fixed.get(name, 0.37 + 0.29 * number))
        return values


def computed_formulas(runs: list[DryRun]) -> Iterator[Computed]:
    """One for each element type, from the first store of the smallest run in which it can be followed."""
    done: set[str] = set()
    for run in runs:
        if run.element in done or len(run.launches) != 1 or len(run.outputs) != 1 or not run.cores:
            continue
        stores = [step for step in run.cores[0].work if any(span.home is run.outputs[0] for span in step.writes)]
        if stores and not stores[0].is_atomic and _is_plain(stores[0], run):
            done.add(run.element)
            yield Computed(stores[0].term, run, stores[0])


def _is_plain(store: Step, run: DryRun) -> bool:
    """Whether each element comes from the same place in the inputs, or from the whole of its row."""
    terms = list(walk(store.term))
    inputs = [term for term in terms if term.op == "input"]
    if len(terms) > _MOST_TERMS or not inputs or any(term.op not in (*FUNCTIONS, *LEAVES) for term in terms):
        return False
    start = store.writes[0].begin // SIZES[store.element]
    if any(term.start != start or not isinstance(term.operands[0], Tensor) or not name_of(term) for term in inputs):
        return False
    steps = run.cores[0].work
    loads = [step for step in steps if step.term in inputs and step.pipe != "V" and step.reads]
    loaded = {(step.reads[0].end - step.reads[0].begin) // SIZES[step.element] for step in loads}
    stored = (store.writes[0].end - store.writes[0].begin) // SIZES[store.element]
    if any(term.op in REDUCTIONS for term in terms):
        return loaded == {run.shape[-1]} and all(
            step.count == run.shape[-1] for step in steps if step.term.op in REDUCTIONS
        )
    # A scalar taken from one lane of a tile is no function of each element alone.
    return loaded == {stored} and not any(step.name == "GetValue" and stored > 1 for step in steps)
