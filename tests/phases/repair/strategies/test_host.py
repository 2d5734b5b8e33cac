"""The strategies for mistakes in the host's call of the kernel, and in the tensors that it passes."""

from dataclasses import replace

import pytest
from ascend_precision.core.case import OutputMismatch, TensorInfo
from ascend_precision.core.kinds import host, memory, ordering
from ascend_precision.core.signature import Mark
from ascend_precision.phases.repair.strategies import (
    convert_indices,
    fit_output,
    fix_call,
    make_contiguous,
    remove_guard,
    reorder_arguments,
    zero_output,
)
from support.scripted_backend import case_of, failing, launch_of
from support.snippets import Snippet, kernel_with

HOST = """at::Tensor host(const at::Tensor& input) {
    TORCH_CHECK(input.dim() == 2, "a matrix");
    int64_t total = input.size(0), n = input.size(1);
    at::Tensor output = at::empty({total, n}, input.options());
    EXEC_KERNEL_CMD(op, 8, input, output, total, n);
    return output;
}
"""
MATRIX = TensorInfo((4, 6), "float32")


def case_with(tensor, **fields):
    return replace(case_of(**fields), inputs=(tensor,), arguments=(tensor,))


@pytest.mark.parametrize(
    ("read_as", "given", "is_converted"),
    [("int32_t", "int64", True), ("int64_t", "int64", False), ("int32_t", "int32", False)],
)
def test_64_bit_indices_are_converted_for_a_kernel_that_reads_32(read_as, given, is_converted):
    source = Snippet(
        kernel_with(element=read_as), "void host(const at::Tensor& ids) { auto dense = ids.contiguous(); }"
    )
    candidates = source.candidates(convert_indices, case=case_with(TensorInfo((4,), given)))
    assert len(candidates) == is_converted
    assert all(source.writes(candidate, "ids.to(at::kInt).contiguous()") for candidate in candidates)


@pytest.mark.parametrize(
    ("made", "wanted", "sizes"),
    [((4, 6), (6, 4), ["{n, total}"]), ((4, 6), (4, 1, 6), ["{total, 1, n}"]), ((4, 1), (4, 6), ["input.sizes()"])],
)
def test_an_output_gets_the_expected_shape(made, wanted, sizes):
    source = Snippet(kernel_with(), HOST)
    mismatch = OutputMismatch(0, TensorInfo(made, "float32"), "shape", wanted)
    candidates = source.candidates(fit_output, case=case_with(MATRIX, output_mismatch=mismatch))
    assert [candidate.edits[0].text for candidate in candidates] == sizes
    assert candidates[0].location == source.line("at::empty")


@pytest.mark.parametrize("wanted", [None, (5, 6)])
def test_a_shape_that_is_unknown_or_made_of_other_sizes_gives_nothing(wanted):
    case = case_with(MATRIX, output_mismatch=OutputMismatch(0, MATRIX, "shape", wanted))
    assert not Snippet(kernel_with(), HOST).candidates(fit_output, case=case)


def test_a_strided_input_is_made_contiguous_after_the_checks_and_for_every_later_use():
    source = Snippet(kernel_with(), HOST)
    (candidate,) = source.candidates(make_contiguous, case=case_with(replace(MATRIX, contiguous=False)))
    assert source.writes(candidate, 'input.dim() == 2, "a matrix"); at::Tensor inputDense = input.contiguous();')
    assert source.writes(candidate, "inputDense.options()); EXEC_KERNEL_CMD(op, 8, inputDense, output, total, n);")
    assert not source.candidates(make_contiguous, case=case_with(MATRIX))


def test_an_input_that_the_host_has_made_contiguous_needs_nothing():
    host_code = "void host(const at::Tensor& x) { at::Tensor dense = x.contiguous(); EXEC_KERNEL_CMD(op, 8, dense); }"
    case = case_with(replace(MATRIX, contiguous=False))
    assert not Snippet(kernel_with(), host_code).candidates(make_contiguous, case=case)


def test_arguments_go_in_the_order_of_the_kernels_names():
    source = Snippet(kernel_with(), HOST.replace("input, output, total, n)", "output, input, n, total)"))
    (candidate,) = source.candidates(reorder_arguments)
    assert source.writes(candidate, "EXEC_KERNEL_CMD(op, 8, input, output, total, n);")
    assert str(candidate.message) == "`output` is passed where the kernel takes `input`."
    assert not Snippet(kernel_with(), HOST).candidates(reorder_arguments)


def test_an_output_that_the_kernel_adds_to_starts_as_zeros():
    source = Snippet(kernel_with("SetAtomicAdd<float>();", "DataCopy(y, a, n);"), HOST)
    (candidate,) = source.candidates(zero_output)
    assert source.writes(candidate, "output = at::zeros({total, n}")
    assert (candidate.kind, candidate.is_large) == (memory.UNINITIALISED, False)
    assert not source.candidates(zero_output, source.hazard(ordering.CORE_RACE, "DataCopy"))


def test_zeros_for_a_gap_wait_for_the_likeliest_mutations():
    source = Snippet(kernel_with("DataCopy(y, a, n);"), HOST)
    (candidate,) = source.candidates(zero_output, signature={Mark.NEVER_WRITTEN})
    assert candidate.is_large
    assert not source.candidates(zero_output)


def test_a_guard_that_hides_all_the_work_is_removed():
    source = Snippet(kernel_with("#ifdef ENABLE_HALF", "DataCopy(y, a, n);", "#endif"))
    (candidate,) = source.candidates(remove_guard, baseline=failing(launches=[launch_of(stored_bytes=0)]))
    assert source.writes(candidate, "workBuf.Get<float>(); DataCopy(y, a, n); }")
    assert not source.candidates(remove_guard)  # this run stores something


@pytest.mark.parametrize("guard", ["#ifndef SLOW", "#ifdef DEBUG_PRECISION", "#ifdef FAST\nAbs(a, a, n);\n#else"])
def test_a_guard_that_hides_no_work_stays(guard):
    source = Snippet(kernel_with(guard, "DataCopy(y, a, n);", "#endif"))
    assert not source.candidates(remove_guard, baseline=failing(launches=[launch_of(stored_bytes=0)]))


def test_a_float_that_the_operator_reads_as_a_double_is_declared_so():
    source = Snippet(host="void host() {\nfloat rate = 1;\nEXEC_NPU_CMD(aclnnOp, x, rate, y);\n}")
    facts = {"cause": "float", "position": 1, "given": ["aclTensor*", "float", "aclTensor*"]}
    hazard = source.hazard(host.WRONG_ARGUMENT, "EXEC_NPU_CMD", **facts)
    error = source.finding(host.BINDING_ARGUMENTS, "EXEC_NPU_CMD")
    (candidate,) = source.candidates(fix_call, hazard, findings=[error])
    assert source.writes(candidate, "double rate = 1;")
    assert not source.candidates(fix_call, hazard, findings=[replace(error, severity="warning")])


def test_a_key_with_no_kernel_is_named_in_the_else_or_set_to_the_one_that_is_built():
    source = Snippet(kernel_with("if (TILING_KEY_IS(1)) f(); else g();"), "void tile() { c->SetTilingKey(2); }")
    hazard = source.hazard(host.NO_KERNEL, "SetTilingKey", key=2, keys="1", ignored="")
    named, reset = source.candidates(fix_call, hazard, findings=[source.finding(host.TILING_KEY, "SetTilingKey")])
    assert source.writes(named, "else if (TILING_KEY_IS(2)) g();")
    assert source.writes(reset, "SetTilingKey(1)")


@pytest.mark.parametrize(("code", "fixed"), [("stream(false)", "stream(true)"), ("[n, &m] {}", "[n, m] {}")])
def test_a_launch_waits_its_turn_and_a_handler_keeps_its_values(code, fixed):
    source = Snippet(host=f"void host() {{\nauto it = {code};\n}}")
    (candidate,) = source.candidates(fix_call, findings=[source.finding(host.TASK_QUEUE, code)])
    assert source.writes(candidate, fixed)


def test_a_guard_is_quoted_as_the_user_wrote_it():
    source = Snippet(kernel_with("#if HALF  // 半精度", "DataCopy(y, a, n);", "#endif"))
    (candidate,) = source.candidates(remove_guard, baseline=failing(launches=[launch_of(stored_bytes=0)]))
    assert "`#if HALF // 半精度`" in str(candidate.message)
