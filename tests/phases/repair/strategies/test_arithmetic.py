"""The strategies for estimates, overflow, options of high-level calls, and reductions."""

from ascend_precision.core.kinds.arithmetic import APPROXIMATION, DOMAIN, NO_UPCAST
from ascend_precision.core.kinds.memory import OPERAND_OVERLAP
from ascend_precision.phases.repair.strategies import (
    call_options,
    exact_division,
    spare_reduced_data,
    subtract_maximum,
)
from support.scripted_backend import failing
from support.snippets import Snippet, kernel_with


def test_a_blamed_gelu_gets_high_precision_and_loses_high_performance():
    source = Snippet(kernel_with("Gelu<half, false, true>(b, a, n);", element="half"))
    precise, exact = source.candidates(call_options, findings=[source.finding(NO_UPCAST, "Gelu")])
    assert (precise.kind, exact.kind) == (NO_UPCAST, APPROXIMATION)
    assert source.writes(precise, "Gelu<half, true, true>(b, a, n);")
    assert source.writes(exact, "Gelu<half, false, false>(b, a, n);")


def test_a_gelu_in_float_has_no_option_to_set():
    source = Snippet(kernel_with("Gelu(b, a, n);"))
    assert not source.candidates(call_options, findings=[source.finding(NO_UPCAST, "Gelu")])


def test_a_blamed_call_stops_reusing_its_source():
    source = Snippet(kernel_with("Sin<float, true>(b, a, n);", "Cos<float, false>(b, a, n);"))
    findings = [source.finding(OPERAND_OVERLAP, name) for name in ("Sin", "Cos")]
    (candidate,) = source.candidates(call_options, findings=findings)
    assert source.writes(candidate, "Sin<float, false>(b, a, n);")


def test_a_product_with_a_reciprocal_becomes_a_division():
    source = Snippet(kernel_with("Reciprocal(work, b, n);", "Mul(a, work, a, n);"))
    in_user, with_ones = source.candidates(exact_division, instructions=[source.instruction("Reciprocal(")])
    assert source.writes(in_user, "workBuf.Get<float>();", "Div(a, a, b, n);")
    assert source.writes(with_ones, "Duplicate(ones, 1.0f, n);", "Div(work, ones, b, n);", "Mul(a, work, a, n);")


def test_an_rsqrt_that_is_read_as_a_scalar_becomes_a_root_and_a_division():
    source = Snippet(kernel_with("Rsqrt(b, b, 1);", "float scale = 2 * b.GetValue(0);"))
    first = source.candidates(exact_division, instructions=[source.instruction("Rsqrt(")])[0]
    assert source.writes(first, "Sqrt(b, b, 1);", "float scale = 2 * (1.0f / b.GetValue(0));")


def test_an_estimate_that_is_also_added_keeps_its_value():
    source = Snippet(kernel_with("Reciprocal(work, b, n);", "Mul(a, a, work, n);", "Add(a, a, work, n);"))
    (candidate,) = source.candidates(exact_division, instructions=[source.instruction("Reciprocal(")])
    assert source.writes(candidate, "Div(work, ones, b, n);", "Mul(a, a, work, n);")


def test_an_estimate_that_never_ran_is_left_alone():
    assert not Snippet(kernel_with("Reciprocal(work, b, n);", "Mul(a, a, work, n);")).candidates(exact_division)


def test_exponentials_that_are_summed_get_the_maximum_subtracted():
    source = Snippet(kernel_with("Exp(a, a, n);", "ReduceSum(b, a, work, n);"))
    (candidate,) = source.candidates(subtract_maximum, baseline=failing(non_finite=5))
    assert candidate.kind is DOMAIN
    assert source.writes(
        candidate, "ReduceMax(b, a, work, n); float maximum = b.GetValue(0); Adds(a, a, -maximum, n); Exp(a, a, n);"
    )
    assert not source.candidates(subtract_maximum, baseline=failing(non_finite=0))


def test_exponentials_that_are_not_summed_keep_their_values():
    source = Snippet(kernel_with("Exp(a, a, n);", "ReduceSum(b, b, work, n);"))
    assert not source.candidates(subtract_maximum, baseline=failing(non_finite=5))


def test_a_sum_that_lands_on_its_data_moves_with_its_readers():
    source = Snippet(kernel_with("ReduceSum(a, a, work, n);", "Muls(a, a, 1.0f / a.GetValue(0), n);"))
    in_work, in_new_buffer = source.candidates(spare_reduced_data)
    assert source.writes(in_work, "ReduceSum(work, a, work, n); Muls(a, a, 1.0f / work.GetValue(0), n);")
    assert source.writes(in_new_buffer, "ReduceSum(reduced, a, work, n); Muls(a, a, 1.0f / reduced.GetValue(0), n);")


def test_a_maximum_whose_scratch_is_live_data_gets_a_buffer_as_large_as_its_source():
    source = Snippet(kernel_with("ReduceMax(work, a, b, n);", "Add(a, a, b, n);"))
    (candidate,) = source.candidates(spare_reduced_data)
    assert source.writes(candidate, "ReduceMax(work, a, scratch, n);")
    assert source.writes(candidate, "pipe.InitBuffer(scratchBuf, TILE * sizeof(float));")


def test_a_reduction_with_places_of_its_own_is_left_alone():
    source = Snippet(kernel_with("ReduceMax(b, a, work, n);", "Muls(a, a, b.GetValue(0), n);"))
    assert not source.candidates(spare_reduced_data)
