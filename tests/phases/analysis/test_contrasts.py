"""Phase 1 on a backend whose replays pass or fail by a script."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ascend_precision.core.case import Case, TensorInfo
from ascend_precision.core.finding import Location
from ascend_precision.core.kinds.arithmetic import ACCUMULATION, APPROXIMATION, CANCELLATION, NO_UPCAST, ROUNDING
from ascend_precision.core.kinds.run import SIGNAL
from ascend_precision.core.lineage import RoundingShare
from ascend_precision.core.messages import verbatim
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.signature import Mark
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trace import Hazard, Instruction, Launch, Site
from ascend_precision.core.trial import Outcome
from ascend_precision.phases.analysis.analyze import analyze
from ascend_precision.phases.analysis.contrasts import bisect_shape
from ascend_precision.phases.analysis.rounding_shares import blame_shares, by_call
from support.scripted_backend import operator_of

EXPECTED = np.random.default_rng(0).normal(size=1000).astype(np.float16)
CASE = Case("test", (TensorInfo((1000,), "float16"),), Path("case"), Tolerance(1e-3, 1e-3), True, None)


def site(line, key=None):
    return Site(key or line, (), (Location("kernel.cpp", line),))


def step(call, line, key=None):
    return Instruction(site(line, key), call, Pipe.V, "float16", 1, False, ())


class Replays:
    """Its first replay has a wrong tail. `wrong` gives the number of wrong elements in any other trial."""

    is_emulated = True
    operator = operator_of({})

    def __init__(self, wrong, steps=(), hazards=()):
        self.wrong, self.trials = wrong, []
        self.launch = Launch("kernel", 1, instructions=list(steps), hazards=list(hazards))

    def explain(self, sources, launches):
        return []

    def replay(self, sources, case, trials):
        self.trials += trials
        return [self._baseline() if trial.detail else self._other(trial) for trial in trials]

    def _baseline(self):
        actual = np.concatenate([EXPECTED[:-8], np.zeros(8, np.float16)])
        types = {"dtype": "float16", "expected_dtype": "float16"}
        return Outcome("fail", launches=[self.launch], actual=actual, expected=EXPECTED, **types)

    def _other(self, trial):
        wrong = int(self.wrong(trial))
        return Outcome("fail" if wrong else "pass", mismatches=wrong, digest=wrong)


def outcomes(evidence):
    return {contrast.name: contrast.outcome for contrast in evidence.contrasts}


@pytest.mark.parametrize(
    ("wrong", "contrast", "mark"),
    [
        (lambda trial: trial.inputs.fill != "constant", "input", Mark.CONSTANT_PASSES),
        (lambda trial: not trial.inputs.in_float32, "dtype", Mark.FLOAT32_PASSES),
        (lambda trial: not trial.conditions.schedule or trial.conditions.schedule.key != 2, "repeat", Mark.RUNS_DIFFER),
    ],
)
def test_each_contrast_adds_only_its_own_mark(wrong, contrast, mark):
    evidence = analyze(Replays(wrong), {}, CASE)
    assert evidence.signature == {Mark.TAIL_ONLY, mark}
    assert outcomes(evidence) == dict.fromkeys(("input", "dtype", "repeat"), "still-fails") | {contrast: "passes"}


def test_without_a_reference_no_other_input_is_run():
    backend = Replays(lambda trial: 1)
    evidence = analyze(backend, {}, replace(CASE, no_reference=verbatim("it goes through numpy")))
    assert outcomes(evidence) == {"input": "not-applicable", "dtype": "not-applicable", "repeat": "still-fails"}
    assert bisect_shape(backend, {}, evidence).outcome == "not-applicable"
    assert not any(trial.inputs for trial in backend.trials)


def test_what_a_crash_left_behind_is_no_pattern():
    crash = Hazard(SIGNAL, site(3), None, core=0, tile=0, occurrences=1, facts={}, fatal=True)
    evidence = analyze(Replays(lambda trial: 0, hazards=[crash]), {}, CASE)
    assert (evidence.signature, evidence.contrasts) == (set(), [])


def test_the_step_that_costs_most_in_half_precision_is_blamed():
    def wrong(trial):
        alone = {None: 0, 10: 2, 11: 7, 12: 5, 13: 0}
        return alone[trial.conditions.narrow_site] if trial.conditions.keep_float32 else 8

    steps = [step("Mul", 10), step("Exp", 11), step("Add", 11, key=12), step("Sub", 13), step("Abs", 14)]
    evidence = analyze(Replays(wrong, steps), {}, CASE)
    (finding,) = evidence.findings
    assert Mark.HALF_ONLY in evidence.signature
    assert (finding.kind, finding.location.line, finding.confirmed) == (NO_UPCAST, 11, True)
    assert [related.location.line for related in finding.related] == [10]
    assert "7 elements are wrong, the most of 4 steps" in str(finding.evidence[1])


def test_the_shape_is_shrunk_to_the_boundary():
    backend = Replays(lambda trial: math.prod(trial.inputs.shape or (1000,)) > 300)
    evidence = analyze(backend, {}, CASE)
    assert "[301]; [300] passes" in str(bisect_shape(backend, {}, evidence).conclusion)
    assert Mark.SMALL_PASSES in evidence.signature


def share(call, line, part, dtype="float16", cancels=False, accumulates=False):
    return RoundingShare(site(line), call, dtype, part, cancels, accumulates)


@pytest.mark.parametrize(
    ("shares", "kind", "line"),
    [
        ([share("Mul", 1, 0.4), share("Exp", 2, 0.3), share("Exp", 2, 0.3)], ROUNDING, 2),
        ([share("Rsqrt", 1, 0.9), share("Sub", 2, 0.8, cancels=True)], APPROXIMATION, 1),
        ([share("Mul", 1, 0.9), share("Sub", 2, 0.8, cancels=True)], CANCELLATION, 2),
        ([share("Mul", 1, 0.9), share("Sub", 2, 0.1, cancels=True)], ROUNDING, 1),
        ([share("Add", 1, 0.9, "float32", accumulates=True)], ACCUMULATION, 1),
        ([share("Mul", 1, 0.9, "float32", accumulates=True)], ROUNDING, 1),
    ],
)
def test_the_kind_of_a_rounding_error(shares, kind, line):
    finding = blame_shares(by_call(shares))
    assert (finding.kind, finding.location.line) == (kind, line)
