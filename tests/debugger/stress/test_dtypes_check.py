"""The `dtypes` check: each fault beside a valid look-alike."""

import math

import pytest
from ascend_precision.core.sample import Answer
from support.scripted_stress import example, found, project, right, stressed, wrong

ONE_INPUT = example(names=("x",))


def types(sample):
    return tuple(operand.dtype for operand in sample.operands)


def test_the_table_tells_refusals_and_rounding_from_faults():
    answers = {"bool": Answer("refused"), "int8": Answer("invalid"), "float16": Answer("right", ulps=1.26)}
    run = stressed("dtypes", lambda sample: answers.get(sample.dtype, False), ONE_INPUT)
    table = {result.dtypes[0]: (result.result, result.ulps) for result in run.stress.dtypes}
    assert [table[dtype] for dtype in ("bool", "int8", "float16", "float32")] == [
        ("refused", None),
        ("no-reference", None),
        ("rounding", 1.3),
        ("right", 0),
    ]
    assert found(run) == {}
    assert str(run.stress.checks[0].detail) == "10 types, autocast, GradScaler"


@pytest.mark.parametrize(
    ("given", "severity"),
    [(("bfloat16", "bfloat16"), "error"), (("int16", "int16"), "warning"), (("float16", "float32"), "warning")],
)
def test_an_operator_of_a_project_has_not_promised_every_type(given, severity):
    assert found(stressed("dtypes", lambda sample: types(sample) == given, tests=project())) == {
        "wrong-for-type": severity
    }
    assert found(stressed("dtypes", lambda sample: types(sample) == given)) == {"wrong-for-type": "error"}


@pytest.mark.parametrize(
    ("given", "dtype", "expected", "kind"),
    [
        (("int32", "int32"), "int32", "float32", "integer-result"),
        (("float16", "float32"), "float16", "float32", "type-promotion"),
        (("int8", "int8"), "int8", "int64", "result-type"),
    ],
)
def test_a_result_of_another_type(given, dtype, expected, kind):
    answer = Answer("wrong-type", dtype=dtype, expected_dtype=expected)
    assert found(stressed("dtypes", lambda sample: types(sample) == given and answer)) == {kind: "error"}


@pytest.mark.parametrize(("ulps", "kind"), [(2**28, "float64-narrowed"), (2**44, "wrong-for-type")])
def test_float64_with_the_precision_of_float32(ulps, kind):
    def script(sample):
        return sample.dtype == "float64" and sample.mode == "forward" and wrong(sample, is_garbage=False, ulps=ulps)

    assert found(stressed("dtypes", script, ONE_INPUT)) == {kind: "error"}


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        (lambda sample: sample.mode == "copy", {"float64-narrowed", "int64-narrowed"}),
        (lambda sample: sample.mode == "autocast", {"autocast-type"}),
        (lambda sample: sample.mode == "scaler" and math.isnan(sample.poison[1]), {"missed-overflow"}),
    ],
)
def test_what_only_a_torch_function_is_asked(script, kinds):
    assert set(found(stressed("dtypes", script))) == kinds
    assert found(stressed("dtypes", script, tests=project())) == {}


@pytest.mark.parametrize(("is_cured", "expected"), [(True, {"accumulation": "error"}), (False, {})])
def test_a_long_sum_is_blamed_only_if_float32_cures_it(is_cured, expected):
    def script(sample):
        is_long = sample.dtype == "float16" and sample.shape[-1] > 2048
        return is_long and not (is_cured and sample.conditions.keep_float32)

    assert found(stressed("dtypes", script, ONE_INPUT, tests=project())) == expected


@pytest.mark.parametrize(("in_float32", "expected"), [(0.5, {"half-arithmetic": "warning"}), (5, {})])
def test_half_arithmetic_is_blamed_only_if_float32_is_better(in_float32, expected):
    def script(sample):
        return right(sample, ulps=in_float32 if sample.conditions.keep_float32 else 5)

    assert found(stressed("dtypes", script, ONE_INPUT, tests=project())) == expected
