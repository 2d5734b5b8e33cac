"""The graph of a kernel's values, held against a reference's steps. Each fault has a right look-alike."""

import pytest
import torch
from ascend_precision.core.lineage import InputRange
from ascend_precision.phases.localization.departure import find_departure
from ascend_precision.phases.localization.provenance import provenance_of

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
        ({"START": "64"}, "Adds(y, a[64]", "takes values beyond `a[0, 0:64]`"),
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


# The pooling of windows of three along the rows of [4, 16], in scalar code. Its first outputs lie on the edge.
POOL = """
    const int32_t width = 16;
    for (int32_t at = 0; at < 64; ++at) {
        const int32_t row = at / width;
        float total = 0, largest = -1e30f;
        float seen = 0;
        for (int32_t k = 0; k < TAPS; ++k) {
            const int32_t column = at % width + k - SHIFT;
            if (column < 0 || column >= width) continue;
            const int32_t offset = row * PITCH + column;
            const float value = SOURCE.GetValue(offset);
            total += value;
            seen += 1;
            if (value > largest) largest = value;
        }
        const float third = 1.0f / THREE;
        const float result = RESULT;
        y.SetValue(at, result + 1);
    }
"""
POOL_PARTS = {"TAPS": "3", "SHIFT": "1", "PITCH": "width", "SOURCE": "aGm", "THREE": "3", "RESULT": "total * third"}
INNER = (20, 21, 22, 23)


def averaged(x):
    return torch.nn.functional.avg_pool1d(x[None], 3, 1, 1)[0] + 1


def greatest(x):
    return torch.nn.functional.max_pool1d(x[None], 3, 1, 1)[0] + 1


def pooled(lab, values=None, **wrong):
    body = POOL
    for name, code in (POOL_PARTS | wrong).items():
        body = body.replace(name, code)
    values = torch.randn(4, 16, generator=torch.Generator().manual_seed(0)) if values is None else values
    return lab.staged(body, values, watch=True)


def said(finding):
    return " ".join(map(str, (finding.message, *finding.evidence)))


@pytest.mark.parametrize(
    ("wrong", "blamed", "words"),
    [
        ({"SHIFT": "0"}, "column = at", "`column` gives the wrong place on axis 1 of `a`"),
        ({"SHIFT": "0", "SOURCE": "a"}, "column = at", "reads from `a[1, 4:7]`, and the reference from `a[1, 3:6]`"),
        ({"PITCH": "12"}, "offset = row", "This computes the offset `offset`"),
        ({"TAPS": "2"}, "k < 2", "2 of the 3 values of input a"),
        ({"THREE": "4"}, "third = 1.0f", "`third` is 0.25, and would have to be 0.3333"),
        ({"RESULT": "total / third"}, "result = total", "put right in mid-run the element comes out right"),
    ],
    ids=["coordinate", "coordinate-in-ub", "pitch", "short-loop", "factor", "factor-misused"],
)
def test_a_fault_in_scalar_code_is_followed_to_the_line_that_computes_the_scalar(lab, wrong, blamed, words):
    run = pooled(lab, **wrong)
    finding = find_departure(run.trace(averaged, INNER)).finding
    assert blamed in run.line(finding.location)
    assert words in said(finding)


def test_a_right_pooling_departs_nowhere_and_its_provenance_has_every_element_that_was_compared(lab):
    trace = pooled(lab, RESULT="largest").trace(greatest, INNER)
    assert find_departure(trace) is None
    provenance = provenance_of(trace, [])
    assert (provenance.inputs, provenance.complete) == ([InputRange("a", 19, 3)], True)


def test_a_provenance_that_leads_through_a_lambda_is_not_complete(lab):
    body = "float kept = 0;\n[&] { kept = a.GetValue(5); }();\ny.SetValue(0, kept + a.GetValue(0));"
    assert not provenance_of(lab.staged(body, torch.rand(64), watch=True).trace(lambda x: x, (0,)), []).complete


def test_a_maximum_over_too_few_is_blamed_though_it_is_a_value_of_the_input(lab):
    run = pooled(lab, torch.arange(64.0).reshape(4, 16) * 0.37, RESULT="largest", TAPS="2")
    finding = find_departure(run.trace(greatest, INNER)).finding
    assert "2 of the 3" in said(finding)
    assert "k < 2" in run.line(finding.location)


def test_a_right_neighbour_shows_the_scalar_that_differs(lab):
    run = pooled(lab, RESULT="total / seen")
    finding = find_departure(run.trace(averaged, (0, 15, 16, 31), right=(1, 2))).finding
    assert "seen += 1" in run.line(finding.location)
    assert "`seen` is 2, and 3 for element 1, which is right" in said(finding)


SERIES = """__aicore__ inline float Exponential(float x) {
    const float square = x * x;
    const float cube = square * x;
    return 1 + x + square / 2 + cube / 6;
}"""


@pytest.mark.parametrize(
    ("size", "last", "blamed"),
    [(3, "/ 2", "return 1 + x"), (0.4, "/ 3", "y.SetValue")],
    ids=["too-short-a-series", "good-enough-and-a-later-fault"],
)
def test_a_kernels_own_function_is_blamed_only_if_it_is_why_the_output_is_wrong(lab, size, last, blamed):
    body = f"for (int i = 0; i < 64; ++i) y.SetValue(i, Exponential(a.GetValue(i)) {last});"
    run = lab.staged(body, torch.linspace(size, size / 2, 64), top=SERIES, watch=True)
    assert blamed in run.line(find_departure(run.trace(lambda x: x.exp() / 2)).finding.location)


def test_a_value_is_put_right_in_a_tensor_and_an_input_that_is_left_out_is_named(lab):
    run = lab.staged(
        "Mul(y, a, a, 64);\nExp(y, y, 64);\nAdds(y, y, 1.0f, 64);", torch.rand(64), torch.rand(64), watch=True
    )
    departure = find_departure(run.trace(lambda x, w: (x * w).exp() + 1))
    assert "Mul(y" in run.line(departure.finding.location)
    assert "so the later steps are sound" in said(departure.finding)
    assert "Nothing of `b` goes into that element" in said(departure.finding)
    assert any("Exp(y" in run.line(line) for line in departure.right)


@pytest.mark.parametrize(("scratch", "blamed"), [("a", "Sqrt(scratch"), ("work[64]", None)])
def test_scratch_over_live_data_is_blamed_where_it_is_written(lab, scratch, blamed):
    body = f"""
        Mul(y, a, a, 64);
        ReduceSum(work, y, work[128], 64);
        LocalTensor<float> scratch = {scratch};
        Sqrt(scratch, work, 1);
        const float norm = scratch.GetValue(0);
        for (int i = 0; i < 64; ++i) y.SetValue(i, a.GetValue(i) / norm);
    """
    run = lab.staged(body, torch.rand(64), watch=True)
    departure = find_departure(run.trace(lambda x: x / x.square().sum().sqrt(), (0,), right=(1, 2)))
    assert (departure is None) if blamed is None else (blamed in run.line(departure.finding.location))


@pytest.mark.parametrize(("limit", "departs"), [("0.5f", False), ("2.0f", True)])
def test_a_select_of_a_constant_is_followed_through_its_mask(lab, limit, departs):
    body = f"""
        auto bits = work.ReinterpretCast<uint8_t>();
        CompareScalar(bits, a, {limit}, CMPMODE::GT, 64);
        Select(y, bits, a, -1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
    """
    run = lab.staged(body, torch.rand(64) + 0.6, watch=True)
    departure = find_departure(run.trace(lambda x: torch.threshold(x, 0.5, -1)))
    blamed = (
        [run.line(one.location).split("(")[0].strip() for one in (departure.finding, *departure.further)]
        if departure
        else []
    )
    assert blamed == (["Select", "CompareScalar"] if departs else [])


def test_a_sound_function_is_not_blamed_for_its_argument(lab):
    body = "for (int i = 0; i < 64; ++i) {\nfloat v = Exponential(a.GetValue(i));\ny.SetValue(i, v);\n}"
    run = lab.staged(body, torch.linspace(0.4, 0.2, 64), top=SERIES, watch=True)
    finding = find_departure(run.trace(lambda x: (x - 2).exp())).finding
    assert ("float v =" in run.line(finding.location), "computes exp" in said(finding)) == (True, True)


# Each output is the sum of a [4, 4] block of `a` times the first such block of `b`.
PRODUCTS = """
    for (int32_t at = 0; at < 4; ++at) {
        float total = 0;
        for (int32_t i = 0; i < 4; ++i) {
            const int32_t rowStart = ROW;
            for (int32_t j = 0; j < 4; ++j) {
                const int32_t place = PLACE;
                total += aGm.GetValue(rowStart + j) * bGm.GetValue(place);
            }
        }
        y.SetValue(at, total);
    }
"""


@pytest.mark.parametrize(
    ("row", "place", "blamed"),
    [
        ("at * 16 + i * 4", "i * 4 + j", None),
        ("at * 16 + i * 4", "j * 4 + i", "place ="),
        ("i * 16 + at * 4", "i * 4 + j", "rowStart ="),
    ],
    ids=["right", "transposed", "outer-axes"],
)
def test_the_part_of_an_offset_that_is_wrong_is_told_from_the_rest(lab, row, place, blamed):
    body = PRODUCTS.replace("ROW", row).replace("PLACE", place)
    run = lab.staged(body, torch.rand(4, 4, 4), torch.rand(4, 4), torch.zeros(4), watch=True)
    departure = find_departure(run.trace(lambda x, w: x.reshape(4, 16) @ w.reshape(16)))
    assert (departure is None) if blamed is None else (blamed in run.line(departure.finding.location))
