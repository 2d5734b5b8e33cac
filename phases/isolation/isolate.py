"""Phase 3: the four experiments, and which of them a signature calls for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ...core.evidence import Evidence, Experiment
from ...core.kinds.kind import Kind
from ...core.kinds.ordering import CACHE_LINE, CORE_OVERLAP, MISSING_SYNC
from ...core.kinds.tiling import CORE_SPLIT
from ...core.messages import NOTHING, Message, say, say_count, sentences, verbatim
from ...core.signature import Mark
from ...core.trial import Backend
from ...instrument.cpp.program import Program
from . import blockdim, inputs, shapes, sync


@dataclass(frozen=True)
class ExperimentDesign:
    """How an experiment is run, and when it is worth running."""

    run: Callable[[Backend, Program, Evidence], Experiment]
    called_for_by: frozenset[Mark]
    why_skipped: Message  # where the signature has none of those marks
    cures: tuple[Kind, ...] = ()  # the faults that its change takes away


EXPERIMENTS = {
    blockdim.NAME: ExperimentDesign(
        blockdim.one_core,
        frozenset({Mark.CORES_OVERLAP, Mark.NEVER_WRITTEN, Mark.ALL_ZERO, Mark.SMALL_PASSES, Mark.RUNS_DIFFER}),
        say("Skipped: nothing in the signature points to the split across cores."),
        cures=(CORE_SPLIT, CORE_OVERLAP, CACHE_LINE),
    ),
    sync.NAME: ExperimentDesign(
        sync.full_barriers,
        frozenset({Mark.RUNS_DIFFER}),
        say("Skipped: every run gives the same result."),
        cures=(MISSING_SYNC,),
    ),
    inputs.NAME: ExperimentDesign(
        inputs.other_inputs,
        frozenset({Mark.TILE_PERIODIC, Mark.CONSTANT_PASSES, Mark.NON_FINITE, Mark.SLIGHTLY_OFF, Mark.HALF_ONLY}),
        say("Skipped: nothing in the signature points to addressing or to the values."),
    ),
    shapes.NAME: ExperimentDesign(
        shapes.other_shapes,
        frozenset({Mark.TAIL_ONLY, Mark.COPY_ROUNDS_DOWN, Mark.NEVER_WRITTEN, Mark.CORES_OVERLAP, Mark.TILE_PERIODIC}),
        say("Skipped: another experiment has narrowed it down. `isolate` runs them all."),
    ),
}


def run_experiments(backend: Backend, program: Program, evidence: Evidence, names: Iterable[str]) -> None:
    """Runs the experiments of these names, and adds their results to the evidence."""
    baseline = _describe_baseline(evidence)
    for name in names:
        experiment = EXPERIMENTS[name].run(backend, program, evidence)
        if experiment.outcome == "still-fails" and _has_error_of(evidence, EXPERIMENTS[name].cures):
            more = say("The run shows a fault that this cures, so there is a second one.")
            experiment = replace(experiment, conclusion=sentences(experiment.conclusion, more), ruled_out=NOTHING)
        evidence.experiments.append(replace(experiment, baseline=baseline))


def _has_error_of(evidence: Evidence, kinds: tuple[Kind, ...]) -> bool:
    return any(finding.kind in kinds and finding.severity == "error" for finding in evidence.findings)


def run_relevant_experiments(backend: Backend, program: Program, evidence: Evidence) -> None:
    """Runs the experiments that the signature calls for and, if none of them isolates anything, the others too."""
    relevant = [name for name, design in EXPERIMENTS.items() if design.called_for_by & evidence.signature]
    others = [name for name in EXPERIMENTS if name not in relevant]
    run_experiments(backend, program, evidence, relevant)
    if any(experiment.outcome == "passes" for experiment in evidence.experiments):
        for name in others:
            evidence.experiments.append(Experiment(name, "not-applicable", EXPERIMENTS[name].why_skipped, skipped=True))
    else:
        run_experiments(backend, program, evidence, others)
    evidence.experiments.sort(key=lambda experiment: list(EXPERIMENTS).index(experiment.name))


def _describe_baseline(evidence: Evidence) -> Message:
    """Returns a clause on the run that every experiment is compared with."""
    run, figures = evidence.baseline, evidence.statistics
    shape = list(evidence.case.main_shape)
    case = verbatim(shape)
    if run.blocks:
        case = say_count("{shape} on {count} core", "{shape} on {count} cores", run.blocks, shape=shape)
    if figures and figures.mismatches and not evidence.stopped:
        return say(
            "{case} has {wrong} of {total} elements wrong", case=case, wrong=figures.mismatches, total=figures.elements
        )
    if run.passed:
        return say("{case} passes", case=case)
    if evidence.stopped:
        return say("{case} stops early", case=case)
    return say("{case} fails", case=case)
