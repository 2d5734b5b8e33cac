"""The `tests` check: each weakness of a test beside a test that lacks it."""

from dataclasses import replace

import pytest
from ascend_precision.core import trial
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.finding import Location
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trace import Instruction, Launch, Site
from support.scripted_stress import KERNEL, TEST, example, found, only_failure, project, right, stressed, wrong

SOURCE = """extern "C" __global__ __aicore__ void op(GM_ADDR x) {
    AscendC::DataCopy(a, xGm, 8);
    AscendC::Mul(a, a, b, 8);
}
"""
LOAD, PRODUCT = (Site(line, (), (Location(KERNEL, line),)) for line in (2, 3))
STEPS = [
    Instruction(LOAD, "DataCopy", Pipe.MTE2, "float32", 100, False, ()),
    Instruction(PRODUCT, "Mul", Pipe.V, "float32", 100, False, ()),
]
LAUNCH = Launch("op", blocks=8, sites=[LOAD, PRODUCT], instructions=STEPS)
THOROUGH = trial.TestResult(
    TEST, "passed", launch_count=1, blocks=8, loops=True, launches=[LAUNCH], inputs=[(TensorInfo((4, 65), "float32"),)]
)


def sound(sample):
    return wrong(sample, digest=1) if sample.conditions.perturbed else right(sample, launches=[LAUNCH])


def audited(result=THOROUGH, script=sound, call=None, misses=lambda run: False):
    def rerun(run):
        return [replace(result, status="passed" if misses(run) else "failed")]

    return stressed("tests", script, call, tests=project([result], rerun, SOURCE))


def test_a_thorough_test_gets_no_warning():
    run = audited()
    assert (found(run), run.stress.checks[0].state) == ({}, "clear")


@pytest.mark.parametrize(
    ("weakness", "kind"),
    [
        ({"inputs": [(TensorInfo((4, 64), "float32"),)]}, "tail-never-run"),
        ({"blocks": 1}, "one-core-only"),
        ({"loops": False}, "one-tile-only"),
        ({"unlaunched": [(TensorInfo((1,), "float32"),)]}, "cpu-fallback"),
    ],
)
def test_a_path_that_no_test_takes(weakness, kind):
    assert found(audited(replace(THOROUGH, **weakness))) == {kind: "warning"}


def test_an_operator_that_never_uses_a_second_core_or_tile_needs_no_test_of_one():
    run = audited(replace(THOROUGH, blocks=1, loops=False), lambda sample: right(sample, launches=[Launch("op", 1)]))
    assert found(run) == {}


def test_a_line_that_no_test_runs():
    failure = only_failure(audited(replace(THOROUGH, launches=[replace(LAUNCH, sites=[LOAD])])))
    assert (failure.kind.name, failure.finding.location) == ("lines-never-run", Location(KERNEL, 3))
    assert str(failure.finding.message) == "No test runs 1 line of the kernel: 3."


@pytest.mark.parametrize(("corruption", "kind"), [("nan", "accepts-nan"), ("garbage", "accepts-wrong-element")])
def test_a_comparison_that_misses_one_element(corruption, kind):
    assert found(audited(misses=lambda run: run.corrupt == corruption)) == {kind: "warning"}


@pytest.mark.parametrize(
    ("tolerance", "misses", "expected"),
    [
        (Tolerance(1e-9), False, {"tolerance-below-ulp": "warning"}),
        (Tolerance(), True, {"tolerance-below-ulp": "warning"}),
        (Tolerance(), False, {}),  # the operator is exact
    ],
)
def test_a_tolerance_below_one_ulp(tolerance, misses, expected):
    def script(sample):
        return replace(sound(sample), below_ulp=1.0, misses_stated=misses)

    assert found(audited(script=script, call=example(tolerance=tolerance))) == expected


def test_inputs_that_hide_a_step():
    def script(sample):
        is_hidden = sample.conditions.perturbed == PRODUCT.key and sample.operands[0].values is None
        return right(sample) if is_hidden else sound(sample)

    zeros = example(names=("x",), low=0.0, high=0.0)
    failure = only_failure(audited(script=script, call=zeros, misses=lambda run: run.conditions.perturbed))
    assert (failure.kind.name, failure.finding.location.line) == ("degenerate-test", 3)
    assert str(failure.finding.message).endswith("line 3 is disturbed. In the test, x is all 0.")
    assert found(audited(script=script, call=zeros)) == {}  # another test notices it


def test_a_function_that_falls_back_in_one_type():
    def script(sample):
        return right(sample, on_cpu="aten::erf" if sample.dtype == "bfloat16" else None)

    assert str(only_failure(stressed("tests", script)).finding.message).startswith("In bfloat16, the result comes from")
