"""The graph of a kernel's values, held against a reference's steps. Each fault has a right look-alike."""

import pytest
import torch
from ascend_precision.phases.localization.departure import find_departure

HELPERS = """template <typename T> __aicore__ inline T Twice(T value) { return value + value; }
__aicore__ inline float Root(float square, float floor) {
    float steps[2];
    steps[0] = square;
    steps[1] = steps[0] + floor;
    return ROOT;
}
__aicore__ inline void Unused(float& value) {
    value = 0;
}"""
# A layer norm of the first row of 64, with the variance in scalar code.
NORM = """
    const int32_t width = 64;
    ReduceSum(work, a, work[16], COUNT);
    const float mean = work.GetValue(0) / width;
    Adds(y, a[START], -mean, width);
    float squares = 0;
    for (int32_t i = 0; i < width; ++i) squares += y.GetValue(i) * y.GetValue(i);
    float deviation = Root(Twice(squares) / (2 * DIVISOR), 1e-5f);
    if (width < 0) Unused(deviation);
    const float scale = 1 / deviation;
    Muls(y, y, scale, width);
"""
RIGHT = {"COUNT": "width", "START": "0", "DIVISOR": "width", "ROOT": "sqrt(steps[1])"}


def traced(lab, watch=True, **wrong):
    body, top = NORM, HELPERS
    for name, code in (RIGHT | wrong).items():
        body, top = body.replace(name, code), top.replace(name, code)
    run = lab.staged(body, torch.randn(4, 64) + 1, top=top, watch=watch)
    return run, run.trace(lambda x: torch.nn.functional.layer_norm(x, [64]))


@pytest.mark.parametrize("watch", [True, False])
def test_a_right_kernel_departs_nowhere_though_it_takes_other_steps(lab, watch):
    run, trace = traced(lab, watch)
    assert trace.derivation.kernel[-1].counterpart.step == len(trace.derivation.reference) - 1
    assert find_departure(trace) is None
    idle = {run.line(line).strip() for line in trace.idle_lines()}
    assert ("value = 0;" in idle) == watch
    assert not any("scale" in line for line in idle)


@pytest.mark.parametrize(
    ("wrong", "blamed", "said"),
    [
        ({"COUNT": "48"}, "ReduceSum(", "48 of the 64 values"),
        ({"DIVISOR": "63"}, "Root(Twice", "div in layer_norm"),
        ({"ROOT": "steps[1]"}, "scale = 1 / deviation", "lacks the reference's sqrt in layer_norm"),
        ({"START": "64"}, "Adds(y, a[64]", "goes on with"),
    ],
    ids=["short-sum", "divisor", "no-root", "another-row"],
)
def test_the_first_value_that_the_reference_lacks_is_blamed(lab, wrong, blamed, said):
    run, trace = traced(lab, **wrong)
    departure = find_departure(trace)
    assert blamed in run.line(departure.finding.location)
    assert said in str(departure.finding.message)
    assert departure.finding.location not in departure.right


def test_a_load_of_other_elements_is_blamed(lab):
    run = lab.staged("Exp(y, a, 64);", torch.rand(64), watch=True)
    finding = find_departure(run.trace(lambda x: x.flip(0).exp())).finding
    assert ("DataCopyPad(a, aGm" in run.line(finding.location), finding.kind.name) == (True, "gm-offset")


def test_a_kernel_that_stores_an_earlier_value_is_blamed_at_its_last_step(lab):
    run = lab.staged("Muls(y, a, 0.5f, 64);\nAdds(y, y, 2.0f, 64);", torch.rand(64), watch=True)
    finding = find_departure(run.trace(lambda x: (x / 2 + 2).log())).finding
    assert ("Adds" in run.line(finding.location), "log" in str(finding.message)) == (True, True)
    assert find_departure(run.trace(lambda x: x / 2 + 2)) is None
