"""The order of a round's findings, and the finding for a failure that nothing places."""

from unittest.mock import Mock

import pytest
from ascend_precision.core import trial
from ascend_precision.core.case import OutputMismatch, TensorInfo
from ascend_precision.core.evidence import Departure, Evidence, Experiment, ProbeResult
from ascend_precision.core.finding import Location, Related
from ascend_precision.core.kinds.arithmetic import FORMULA, NON_FINITE, WRONG_STEP
from ascend_precision.core.kinds.host import HOST_CHECK, OUTPUT_TYPE
from ascend_precision.core.kinds.memory import GM_BOUNDS, NEVER_WRITTEN, UNINITIALISED
from ascend_precision.core.kinds.ordering import CORE_OVERLAP, FLAG_PROTOCOL, HANG, MISSING_SYNC, QUEUE_PROTOCOL
from ascend_precision.core.kinds.run import CRASH, TEST_FAILURE
from ascend_precision.core.kinds.tiling import GM_OFFSET, TAIL_ALIGNMENT
from ascend_precision.core.messages import say, verbatim
from ascend_precision.core.suspicion import LineScore
from ascend_precision.core.trace import Site
from ascend_precision.debugger.commands.debug.ranking import in_order, with_repair, without_repair
from ascend_precision.debugger.commands.debug.unplaced import finding_for_failure
from support.reports import at, finding_of, repair_of
from support.scripted_backend import HOST, KERNEL, TEST, case_of, failing, launch_of, program_of

HOST_CODE = """at::Tensor op(const at::Tensor& x) {
    TORCH_CHECK(x.dim() == 1, "x must be flat, not of ", x.dim(), " axes");
    at::Tensor y = at::empty_like(x);
    EXEC_KERNEL_CMD(op, 8, x, y);
    return y;
}
"""
PROGRAM = program_of({KERNEL: 'extern "C" __global__ __aicore__ void op(GM_ADDR x, GM_ADDR y) {}\n', HOST: HOST_CODE})


def failure(message="Tensors differ.", **fields):
    return trial.TestResult(TEST, "failed", verbatim(message), **fields)


def evidence_of(**fields):
    return Evidence(case_of(), failing(), **fields)


def lines(findings):
    return [finding.location.line for finding in findings]


def unrepaired(partial_fix=None, **fields):
    return without_repair(PROGRAM, evidence_of(**fields), failure(), partial_fix)


def test_errors_come_first_then_what_can_spoil_values_then_the_spoilt_values():
    ordered = [
        finding_of(MISSING_SYNC, 1, confirmed=True),
        finding_of(GM_BOUNDS, 2),
        finding_of(TAIL_ALIGNMENT, 3, "warning"),
        finding_of(NON_FINITE, 4),
        finding_of(NEVER_WRITTEN, 5),
        finding_of(QUEUE_PROTOCOL, 6, "warning"),
        finding_of(QUEUE_PROTOCOL, 7, "note"),
    ]
    assert in_order(ordered[::-1]) == ordered


def test_a_repair_names_the_cause_and_the_run_becomes_its_evidence():
    experiments = [Experiment(name, "passes", verbatim(f"It is the {name}.")) for name in ("input", "sync")]
    overrun, spoilt = finding_of(GM_BOUNDS, 9, text="It overruns.", confirmed=True), finding_of(NON_FINITE, 12)
    cause, *others = with_repair(repair_of(3), evidence_of(findings=[spoilt, overrun], experiments=experiments))
    assert (cause.kind, cause.location, cause.confirmed) == (GM_OFFSET, at(3), True)
    assert lines(cause.related) == [9, 12]
    evidence = [str(line) for line in cause.evidence]
    assert {"Line 9: It overruns.", "It is the input."} <= set(evidence)
    assert "It is the sync." not in evidence
    assert [(finding.kind, finding.confirmed) for finding in others] == [(GM_BOUNDS, False)]


@pytest.mark.parametrize(("by_trial", "expected"), [(True, [3, 5, 8, 6]), (False, [3, 5, 6])])
def test_an_edit_found_by_trial_does_not_clear_the_reviews_first_suspect(by_trial, expected):
    alternatives = (Related(at(5), say("one")), Related(at(6), say("another")))
    suspects = [finding_of(FORMULA, 8, "warning"), finding_of(FORMULA, 9, "warning")]
    found = with_repair(repair_of(3, by_trial=by_trial, alternatives=alternatives), evidence_of(suspects=suspects))
    assert lines(found) == expected
    assert {finding.severity for finding in found[1:]} == {"note"}


def test_without_a_repair_the_run_comes_before_the_review_and_symptoms_last():
    found = unrepaired(
        findings=[finding_of(NEVER_WRITTEN, 1), finding_of(NON_FINITE, 2), finding_of(MISSING_SYNC, 3)],
        suspects=[finding_of(FORMULA, 4, "warning")],
        probes=[ProbeResult(at(5), 0, 0, 0, "y", False, say("departs"))],
        partial_fix=repair_of(6, is_partial_fix=True),
    )
    assert lines(found) == [3, 4, 6, 2, 5, 1]
    assert found[4].kind is WRONG_STEP
    assert not any(finding.confirmed for finding in found)


def test_a_line_that_two_phases_arrive_at_moves_up_and_is_listed_once():
    suspects = [finding_of(FORMULA, line, "warning") for line in (1, 2, 3)]
    found = unrepaired(suspects=suspects, findings=[finding_of(NON_FINITE, 3, text="It makes NaN.")])
    assert lines(found) == [1, 3, 2]
    assert (found[1].severity, [str(line) for line in found[1].evidence]) == ("error", ["It makes NaN."])


def test_a_short_fill_comes_before_the_garbage_that_it_leaves():
    garbage = finding_of(UNINITIALISED, 7, related=(Related(at(2), say("it fills"), is_short_fill=True),))
    assert lines(unrepaired(findings=[garbage])) == [2, 7]


def test_cores_that_overlap_with_garbage_come_after_the_fill_that_leaves_it():
    garbage = finding_of(UNINITIALISED, 7, related=(Related(at(2), say("it fills"), is_short_fill=True),))
    findings = [finding_of(CORE_OVERLAP, 9), garbage]
    assert lines(unrepaired(findings=findings, in_program_order=failing())) == [2, 9, 7]
    assert lines(unrepaired(findings=findings))[0] == 9


def test_a_failure_always_has_an_error():
    found = unrepaired(suspects=[finding_of(FORMULA, 4, "warning")])
    assert [(finding.kind, finding.severity) for finding in found] == [(FORMULA, "warning"), (TEST_FAILURE, "error")]


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        (failure(abrupt_end="crash"), CRASH),
        (failure(abrupt_end="timeout"), HANG),
        (failure("the server crashed and did not return", error_text="the server crashed"), TEST_FAILURE),
    ],
)
def test_the_kind_of_an_unplaced_failure_is_how_it_ended_and_not_what_it_says(result, kind):
    found = finding_for_failure(PROGRAM, result)
    assert (found.kind, found.location) == (kind, Location(HOST, 4))


@pytest.mark.parametrize(("lines", "place"), [((3, 3), Location(KERNEL, 3)), ((3, 5), Location(HOST, 4))])
def test_wrong_stores_of_an_unfinished_call_are_placed_on_the_only_line_that_stored(lines, place):
    stores = [Mock(site=Site(line, (), (Location(KERNEL, line),))) for line in lines]
    result = failure(launches=[launch_of(stores=stores)], partial_check=trial.PartialCheck(8, 8, 8, frozenset()))
    assert finding_for_failure(PROGRAM, result).location == place


def test_a_refusal_of_the_host_is_placed_at_its_check():
    found = finding_for_failure(PROGRAM, failure(error_text="RuntimeError: x must be flat, not of 2 axes"))
    assert (found.kind, found.location) == (HOST_CHECK, Location(HOST, 2))


def test_an_output_of_the_wrong_type_is_placed_where_it_is_made():
    case = case_of(output_mismatch=OutputMismatch(0, TensorInfo((4,), "float16"), "type"))
    found = finding_for_failure(PROGRAM, failure(case=case))
    assert (found.kind, found.location) == (OUTPUT_TYPE, Location(HOST, 3))


def departure_at(line):
    return Departure(finding_of(WRONG_STEP, line), later=(), right=frozenset())


def test_a_departure_goes_before_the_suspects_that_are_further_from_the_evidence():
    scores = [LineScore(-17, at(1)), LineScore(-2, at(2)), LineScore(20, at(3))]
    suspects = [finding_of(FORMULA, line, "warning") for line in (4, 3, 1)]
    found = unrepaired(departure=departure_at(2), suspects=suspects, line_scores=scores, idle_lines={at(4)})
    assert lines(found) == [1, 2, 3]


def test_a_race_comes_second_where_the_case_is_wrong_in_program_order_too():
    fields = {"findings": [finding_of(MISSING_SYNC, 1, confirmed=True)], "departure": departure_at(2)}
    assert lines(unrepaired(**fields)) == [1, 2]
    assert lines(unrepaired(**fields, in_program_order=failing())) == [2, 1]


@pytest.mark.parametrize(("rows", "expected"), [("share", [5, 3, 2]), ("total - done", [5, 2])])
def test_a_missing_tail_follows_the_store_that_it_explains_ahead_of_any_race(rows, expected):
    kernel = f"""extern "C" __global__ __aicore__ void op(GM_ADDR y, int share, int total, int done) {{
    DataCopy(staged, local, 8);
    int rows = {rows};
    mm.SetSingleShape(rows, 16, 16);
    mm.GetTensorC(out);
}}
"""
    findings = [finding_of(CORE_OVERLAP, 5), finding_of(MISSING_SYNC, 2)]
    evidence = evidence_of(findings=findings, in_program_order=failing())
    assert lines(without_repair(program_of({KERNEL: kernel, HOST: HOST_CODE}), evidence, failure(), None)) == expected


def test_a_flag_that_is_left_set_is_not_why_values_depart():
    findings = [finding_of(FLAG_PROTOCOL, 1)]
    assert lines(unrepaired(findings=findings, departure=departure_at(2))) == [2, 1]
    assert lines(unrepaired(findings=findings, suspects=[finding_of(FORMULA, 2, "warning")])) == [1, 2]


@pytest.mark.parametrize(("is_finite", "first"), [(True, 2), (False, 7)])
def test_a_finite_value_that_departs_goes_before_the_nan_that_it_leads_to(is_finite, first):
    departure = Departure(finding_of(WRONG_STEP, 2), (), frozenset(), is_finite=is_finite)
    assert lines(unrepaired(findings=[finding_of(NON_FINITE, 7)], departure=departure))[0] == first


def test_of_a_patchs_parts_the_one_where_the_values_depart_goes_first():
    repair = repair_of(3, parts=(repair_of(5).candidate,))
    assert lines(with_repair(repair, evidence_of())) == [3, 5]
    assert lines(with_repair(repair, evidence_of(departure=departure_at(5)))) == [5, 3]
