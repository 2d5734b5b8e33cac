"""What a patch must survive before it is called verified."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from ...core.case import Case, InputChange, Shape
from ...core.operator import Sources
from ...core.tolerance import STANDARD
from ...core.trial import Bench, TestResult, TestRun, Trial
from .blemishes import evasion

Verification = Literal["verified", "existing-tests-only", "partial", "none"]
_ROOMY = 16  # elements


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool | None  # None: it could not be made
    detail: str


@dataclass
class Proof:
    checks: list[Check]
    results: list[TestResult]  # of the full test
    counterexamples: list[InputChange]  # of the failing case, that no test tries

    @property
    def verification(self) -> Verification:
        if any(check.passed is False for check in self.checks):
            return "partial"
        return "verified" if all(check.passed for check in self.checks) else "existing-tests-only"


def failures(results: list[TestResult]) -> list[str]:
    return [result.test for result in results if result.is_failure or result.overlooked_nan]


def prove(bench: Bench, sources: Sources, case: Case, before: list[TestResult]) -> Proof:
    results, fresh = bench.test(sources, [TestRun(), TestRun((case.test,), seed=1, keep_case=True)])
    # A test that ran before and now breaks, skips or is never reached has not passed.
    passed = {result.test for result in results if result.status == "passed"} - set(failures(results))
    required = {result.test for result in before if result.status in ("passed", "failed")} | set(failures(results))
    missing = required - passed
    # Other inputs are asked for the right values, and not whether they repeat this failure.
    case = replace(case, self_contained=True)
    values, bad_values = _other_values(bench, sources, case, fresh)
    # A test that ended in the call shows its reference only now.
    repeated = next((result.case for result in fresh if result.case and case.no_reference), case)
    shapes, bad_shapes = _neighbours(bench, sources, repeated, before + results)
    bad_shapes *= repeated is case
    if case.misfit and case.misfit.what == "shape" and shapes.passed:
        shapes = Check(shapes.name, None, "their values are right, but only the test checks an output's shape")
    return Proof(
        [
            Check("failing case", case.test in passed, case.test.rpartition("::")[2]),
            Check(
                "full test",
                not missing,
                f"{len(missing)} still fail" if missing else f"{len(passed)} pass, {bench.thoroughness}",
            ),
            values,
            shapes,
            *([Check("no evasion", False, how)] if (how := evasion(results, before, bench.cores)) else []),
        ],
        results,
        bad_values + bad_shapes,
    )


def _other_values(
    bench: Bench, sources: Sources, case: Case, reseeded: list[TestResult]
) -> tuple[Check, list[InputChange]]:
    name, is_sound = "fresh inputs", bool(reseeded) and not failures(reseeded)
    if not is_sound or any(result.case and result.case.digest != case.digest for result in reseeded):
        return Check(name, is_sound, "the failing case with other random values"), []
    if case.no_reference:
        return Check(name, None, f"the test's inputs are fixed, and {case.no_reference}"), []
    changes = [InputChange("arange"), InputChange("random")]
    outcomes = bench.replay(sources, case, [Trial(inputs=change, detail=True) for change in changes])
    if any(outcome.status == "invalid" for outcome in outcomes):
        return Check(name, None, "the test's inputs are fixed, and others were refused"), []
    # A test of round numbers may ask for an exact result, which other values cannot give.
    wrong = [
        change
        for change, outcome in zip(changes, outcomes, strict=True)
        if not outcome.passed and (outcome.is_hazardous or not 0 < outcome.error < STANDARD.get(outcome.dtype, 0))
    ]
    return Check(name, not wrong, "ascending and shuffled values in place of the test's fixed ones"), wrong


def _neighbours(
    bench: Bench, sources: Sources, case: Case, before: list[TestResult]
) -> tuple[Check, list[InputChange]]:
    name = "nearby shapes"
    if case.no_reference:
        return Check(name, None, case.no_reference), []
    tested = [max((t.shape for t in inputs), key=math.prod) for result in before for inputs in result.inputs if inputs]
    shapes = neighbouring_shapes(case.main_shape, tested)
    if math.prod(case.main_shape) < _ROOMY:
        # In a shrunk case, a row may be its own sum and its own maximum.
        roomy = [shape for shape in tested if len(shape) == len(case.main_shape) and math.prod(shape) >= _ROOMY]
        shapes += neighbouring_shapes(min(roomy, key=math.prod), [*tested, case.main_shape]) if roomy else []
    outcomes = bench.replay(sources, case, [Trial(inputs=InputChange(shape=shape)) for shape in shapes])
    valid = [(shape, outcome) for shape, outcome in zip(shapes, outcomes, strict=True) if outcome.status != "invalid"]
    if not valid:
        return Check(name, None, outcomes[0].reason if outcomes else "the inputs have no size to vary"), []
    failing = [shape for shape, outcome in valid if not outcome.passed]
    shown = ", ".join(str(list(shape)) for shape in failing or [shape for shape, _ in valid])
    return Check(name, not failing, f"{shown} fail" if failing else shown), [InputChange(shape=s) for s in failing]


def neighbouring_shapes(shape: Shape, tested: list[Shape]) -> list[Shape]:
    """Many operators are written for aligned sizes only, so these keep whatever alignment all the tests have."""
    tested = [other for other in (shape, *tested) if other]
    shapes: list[Shape] = []
    for axis in {0, len(shape) - 1} if shape else ():
        is_last = axis == len(shape) - 1
        sizes = [other[-1] if is_last else math.prod(other[:-1]) for other in tested if is_last or len(other) > 1]
        step = math.gcd(*sizes, shape[axis])
        # A row may have to fit in UB, so it is not made longer than any that was tested.
        limit = max(sizes) if is_last and len(shape) > 1 else math.inf
        shapes += [
            (*shape[:axis], size, *shape[axis + 1 :])
            for size in (shape[axis] - step, shape[axis] + step)
            if 0 < size <= limit
        ]
    return shapes
