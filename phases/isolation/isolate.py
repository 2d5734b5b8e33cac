"""Phase 3: the four experiments, and which of them a signature calls for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ...core.evidence import Evidence, Experiment
from ...core.trial import Backend
from ...core.wording import counted
from ...instrument.cpp.program import Program
from .blockdim import one_core
from .inputs import other_inputs
from .shapes import other_shapes
from .sync import full_barriers


@dataclass(frozen=True)
class _Kind:
    run: Callable[[Backend, Program, Evidence], Experiment]
    called_for_by: frozenset[str]  # marks of the signature
    otherwise: str


EXPERIMENTS = {
    "blockdim": _Kind(
        one_core,
        frozenset({"cores-overlap", "never-written", "all-zero", "small-passes", "runs-differ"}),
        "nothing in the signature points to the split across cores",
    ),
    "sync": _Kind(full_barriers, frozenset({"runs-differ"}), "every run gives the same result"),
    "input": _Kind(
        other_inputs,
        frozenset({"tile-periodic", "constant-passes", "non-finite", "slightly-off", "half-only"}),
        "nothing in the signature points to addressing or to the values",
    ),
    "shape": _Kind(
        other_shapes,
        frozenset({"tail-only", "copy-rounds-down", "never-written", "cores-overlap", "tile-periodic"}),
        "the errors follow no tile or core",
    ),
}


def run_experiments(backend: Backend, program: Program, evidence: Evidence, names: Iterable[str]) -> None:
    baseline = _baseline(evidence)
    evidence.experiments += [
        replace(EXPERIMENTS[name].run(backend, program, evidence), baseline=baseline) for name in names
    ]


def run_telling_experiments(backend: Backend, program: Program, evidence: Evidence) -> None:
    """Those that the signature calls for and, if none of them isolates anything, the others too."""
    chosen = [name for name, kind in EXPERIMENTS.items() if kind.called_for_by & evidence.signature]
    run_experiments(backend, program, evidence, chosen)
    rest = [name for name in EXPERIMENTS if name not in chosen]
    if any(experiment.outcome == "passes" for experiment in evidence.experiments):
        evidence.experiments += [
            Experiment(name, "not-applicable", f"Skipped: {EXPERIMENTS[name].otherwise}.", skipped=True)
            for name in rest
        ]
    else:
        run_experiments(backend, program, evidence, rest)
    evidence.experiments.sort(key=lambda experiment: list(EXPERIMENTS).index(experiment.name))


def _baseline(evidence: Evidence) -> str:
    run, figures = evidence.baseline, evidence.statistics
    result = "passes" if run.passed else "stops early" if evidence.stopped else "fails"
    if figures and figures.mismatches and not evidence.stopped:
        result = f"has {figures.mismatches} of {figures.elements} elements wrong"
    cores = f" on {counted(run.blocks, 'core')}" * bool(run.blocks)
    return f"{list(evidence.case.main_shape)}{cores} {result}"
