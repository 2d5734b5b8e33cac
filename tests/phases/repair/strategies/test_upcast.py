"""Moving half-precision arithmetic to float32."""

import re

import pytest
from ascend_precision.core.kinds.arithmetic import NO_UPCAST
from ascend_precision.phases.repair.strategies import upcast
from support.snippets import Snippet, compact, kernel_with

LOAD, STORE = "DataCopy(a, x, n);", "DataCopy(y, a, n);"
UP, DOWN = "Cast(aFp32, a, RoundMode::CAST_NONE, n);", "Cast(a, aFp32, RoundMode::CAST_RINT, n);"


def upcasts(kernel, ran, dtype="float16"):
    """`ran` has the start of each call that ran, with the buffers behind its operands. The first is blamed."""
    source = Snippet(kernel)
    instructions = [source.instruction(call, dtype, buffers) for call, buffers in ran.items()]
    findings = [source.finding(NO_UPCAST, next(iter(ran)))]
    return source, source.candidates(upcast, instructions=instructions, findings=findings)


def test_a_copied_tensor_gets_a_twin_and_is_cast_back_once():
    kernel = kernel_with(LOAD, "Exp(a, a, n);", "Adds(a, a, half(1.0f), n);", STORE, element="half")
    source, (candidate, _) = upcasts(kernel, {"Exp(": ["aBuf", "aBuf"], "Adds(": ["aBuf", "aBuf"]})
    assert source.writes(candidate, "pipe.InitBuffer(workBuf, 256); pipe.InitBuffer(aFp32Buf, TILE * sizeof(float));")
    assert source.writes(
        candidate,
        LOAD,
        "LocalTensor<float> aFp32 = aFp32Buf.Get<float>();",
        UP,
        "Exp(aFp32, aFp32, n); Adds(aFp32, aFp32, 1.0f, n);",
        DOWN,
        STORE,
    )


def test_scratch_is_retyped_first_and_gets_a_twin_only_in_the_second_candidate():
    kernel = kernel_with(LOAD, "Exp(b, a, n);", "Mul(a, a, b, n);", STORE, element="half")
    source, (retyped, twinned) = upcasts(kernel, {"Exp(": ["bBuf", "aBuf"], "Mul(": ["aBuf", "aBuf", "bBuf"]})
    assert source.writes(retyped, "pipe.InitBuffer(bBuf, TILE * sizeof(float));")
    assert source.writes(retyped, "LocalTensor<float> b = bBuf.Get<float>();")
    assert source.writes(retyped, UP, "Exp(b, aFp32, n); Mul(aFp32, aFp32, b, n);", DOWN)
    # `b` is written before it is read, and never read afterwards, so it needs no cast either way.
    assert source.writes(twinned, UP, "Exp(bFp32, aFp32, n); Mul(aFp32, aFp32, bFp32, n);", DOWN, STORE)


def test_a_branch_that_the_case_did_not_take_changes_too():
    kernel = kernel_with(LOAD, "Exp(a, a, n);", "if (total < 0) { Ln(a, a, n); }", STORE, element="half")
    source, (candidate, _) = upcasts(kernel, {"Exp(": ["aBuf", "aBuf"]})
    assert source.writes(candidate, "if (total < 0) { Ln(aFp32, aFp32, n); }", DOWN)


def test_a_template_casts_only_when_its_type_is_half():
    kernel = kernel_with(LOAD, "Exp(a, a, n);", STORE, element="T")
    kernel = kernel.replace('extern "C" __global__', "template <typename T>")
    source, (candidate, _) = upcasts(kernel, {"Exp(": ["aBuf", "aBuf"]})
    if_half = "if constexpr (sizeof(T) == sizeof(half)) {"
    assert source.writes(candidate, if_half, "pipe.InitBuffer(aFp32Buf, TILE * sizeof(float)); }")
    assert source.writes(candidate, if_half, "aFp32 = aFp32Buf.Get<float>();", UP, "} else { aFp32 = a; }")
    assert source.writes(candidate, "Exp(aFp32, aFp32, n);", if_half, DOWN, "}")


def test_a_copy_in_the_middle_of_the_arithmetic_gives_no_candidate():
    kernel = kernel_with(LOAD, "Exp(a, a, n);", STORE, "Ln(a, a, n);", element="half")
    assert not upcasts(kernel, {"Exp(": ["aBuf", "aBuf"], "Ln(": ["aBuf", "aBuf"]})[1]


def test_a_call_by_mask_and_repeats_gives_no_candidate():
    kernel = kernel_with(LOAD, "Exp(a, a, 128, 8, {1, 1, 8, 8});", STORE, element="half")
    assert not upcasts(kernel, {"Exp(": ["aBuf", "aBuf"]})[1]


def test_a_kernel_that_computes_in_float_gives_no_candidate():
    assert not upcasts(kernel_with(LOAD, "Exp(a, a, n);", STORE), {"Exp(": ["aBuf", "aBuf"]}, "float32")[1]


def test_half_arithmetic_that_nothing_blames_is_left_alone():
    source = Snippet(kernel_with(LOAD, "Exp(a, a, n);", STORE, element="half"))
    assert not source.candidates(upcast, instructions=[source.instruction("Exp(", "float16", ["aBuf", "aBuf"])])


def with_a_type_name(top, name):
    """Returns a kernel whose scratch `b` has a named type, and whose inputs are half."""
    kernel = kernel_with(LOAD, "Exp(b, b, n);", STORE, element="half", constants=top)
    return kernel.replace("<half> b = bBuf.Get<half>", f"<{name}> b = bBuf.Get<{name}>")


@pytest.mark.parametrize(
    "top",
    [
        "using Sum = half;",
        "typedef half Sum;",
        "#define Sum half",
        "template <typename Sum> class Adder {}; Adder<half> adder;",
        "template <typename Sum = half> class Adder {};",
    ],
)
def test_the_name_of_a_type_gets_another_meaning_before_any_buffer_is_added(top):
    source, (first, *_) = upcasts(with_a_type_name(top, "Sum"), {"Exp(": ["bBuf", "bBuf"]})
    assert source.patched(first) == compact(with_a_type_name(top.replace("half", "float"), "Sum"))
    assert first.location == source.line(top)


def test_the_type_of_the_inputs_keeps_its_meaning():
    kernel = kernel_with(LOAD, "Exp(a, a, n);", STORE, element="Data", constants="using Data = half;")
    source, candidates = upcasts(kernel, {"Exp(": ["aBuf", "aBuf"]})
    assert candidates
    assert all(source.writes(candidate, "using Data = half;") for candidate in candidates)


def with_floats(*lines):
    kernel = kernel_with(LOAD, *lines, element="half")
    return re.sub(r"<half> (b|work) = (\w+)\.Get<half>", r"<float> \1 = \2.Get<float>", kernel)


WIDEN = "Cast(b, a, RoundMode::CAST_NONE, n);"


def test_steps_before_a_cast_to_float_move_behind_it():
    source, (first, *_) = upcasts(
        with_floats("Exp(a, a, n);", "Adds(a, a, half(1.0f), n);", WIDEN), {"Exp(": [], "Adds(": []}
    )
    assert source.patched(first) == compact(with_floats(WIDEN, "Exp(b, b, n);", "Adds(b, b, 1.0f, n);"))


def test_an_operand_that_is_in_float_already_is_not_cast_again():
    copy = WIDEN.replace("(b", "(work")
    source, (first, *_) = upcasts(with_floats(copy, "Mul(a, a, a, n);", WIDEN), {"Mul(": []})
    assert source.patched(first) == compact(with_floats(copy, "Mul(b, work, work, n);"))


def test_a_half_result_that_is_needed_too_is_still_made():
    source, candidates = upcasts(with_floats("Exp(a, a, n);", WIDEN, STORE), {"Exp(": ["aBuf", "aBuf"]})
    assert candidates
    assert all(source.writes(candidate, DOWN) for candidate in candidates)


@pytest.mark.parametrize(("last", "buffer"), [("Ln(b, b, n);", "aFp32Buf"), ("Mul(b, b, a, n);", "bFp32Buf")])
def test_a_result_takes_the_buffer_of_an_operand_that_is_finished(last, buffer):
    kernel = kernel_with(LOAD, "Exp(b, a, n);", last, "DataCopy(y, b, n);", element="half")
    source, (candidate, _) = upcasts(kernel, {"Exp(": ["bBuf", "aBuf"], last: ["bBuf", "bBuf"]})
    assert source.writes(candidate, f"bFp32 = {buffer}.Get<float>();")
