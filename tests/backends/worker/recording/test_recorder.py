"""What the recorder makes of the ways in which tests compare an output."""

import numpy as np
import pytest
import torch
from ascend_precision.backends.worker.recording.corruption import corrupt
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trial import TestRun as Run
from support.toy_backend import record


def pair(error):
    """Returns an output, and a reference that is so far from it."""
    x = torch.linspace(1, 2, 16)
    return torch.ops.toy.scale(x, 2.0), x * 2 + error


# Each has a bound of 0.01.
CHECKS = {
    "allclose": lambda out, ref: torch.allclose(out, ref, rtol=0, atol=0.01),
    "reference first": lambda out, ref: torch.allclose(ref, out.double().float(), 0, 0.01),
    "isclose": lambda out, ref: torch.isclose(out, ref, rtol=0, atol=0.01).all(),
    "largest error": lambda out, ref: (out - ref).abs().max().item() < 0.01,
    "the other way round": lambda out, ref: (ref - out).abs().mean() > 0.01,
    "arithmetic in Python": lambda out, ref: 100 * abs((out - ref).sum().item()) / 16 <= 1,
    "count": lambda out, ref: bool(((out - ref).abs() > 0.01).sum().item()),
}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(("error", "failures"), [(0.008, 0), (0.012, 1)])
def test_a_check_is_held_to_its_own_bound_even_if_nothing_asserts_it(check, error, failures):
    account = record(lambda: CHECKS[check](*pair(error))).account
    assert len(account.entries) == 1
    assert [failure.outputs for failure in account.silent_failures()] == [((1, 0),)] * failures


@pytest.mark.parametrize("subtract", [torch.sub, lambda out, ref: out.numpy() - ref.numpy()])
@pytest.mark.parametrize(("error", "failures"), [(1e-6, 0), (0.5, 1)])
def test_a_subtraction_with_no_bound_fails_only_beyond_rounding(subtract, error, failures):
    assert len(record(lambda: subtract(*pair(error))).account.silent_failures()) == failures


def test_a_difference_that_goes_on_into_a_formula_is_no_comparison():
    assert record(lambda: torch.sub(*pair(0.5)).exp()).account.silent_failures() == []
    assert record(lambda: torch.sub(*pair(0.5)).abs()).account.silent_failures() != []


def test_a_looser_verdict_on_the_same_values_makes_up_for_a_failure():
    def body():
        out, ref = pair(0.005)
        assert torch.equal(out, ref) or torch.allclose(out, ref, atol=0.01)

    account = record(body).account
    assert ([entry.has_failed for entry in account.entries], account.silent_failures()) == ([True, False], [])


def test_a_verdict_on_a_part_does_not():
    def body():
        out, ref = pair(torch.arange(16) >= 8)
        assert torch.allclose(out[:8], ref[:8])
        print(torch.allclose(out, ref))

    (failure,) = record(body).account.silent_failures()
    assert failure.is_firm
    assert failure.site[0] == ("test_recorder.py", body.__code__.co_firstlineno + 3)


def test_what_does_not_hold_an_output_against_something_else_is_not_entered():
    def body():
        out, ref = pair(1)
        torch.allclose(ref, ref + 1)
        torch.allclose(out, pair(0)[0] + 1)
        torch.sub(out, torch.tensor([3.0]))

    assert record(body).account.entries == []


def test_a_nan_that_a_bound_lets_through_is_noted():
    def body():
        out, ref = pair(0)
        assert not (out - ref).abs().max() > 0.01

    assert record(body, kernel=lambda x, factor: x * torch.nan).overlooked_nan
    assert not record(body).overlooked_nan


def test_the_first_failure_is_kept_as_it_was():
    def body():
        for error in (0, 1, 2):
            out, ref = pair(error)
            torch.allclose(out, ref)
            ref.zero_()

    comparison = record(body).comparison
    torch.testing.assert_close(comparison.expected - comparison.actual, torch.ones(16))


def test_a_tolerance_from_the_command_line_applies_besides_the_tests_own():
    def body():
        assert torch.allclose(*pair(0.005), atol=0.01)

    assert record(body, tolerance=Tolerance(atol=0.001)).missed_tolerance == Tolerance(atol=0.001)
    assert record(body, tolerance=Tolerance(atol=0.1)).missed_tolerance is None


@pytest.mark.parametrize("check", ["allclose", "isclose", "largest error"])
def test_a_lenient_run_lets_the_test_go_on_and_keeps_the_failure(check):
    seen = []
    recording = record(lambda: seen.append(bool(CHECKS[check](*pair(1)))), run=Run(lenient=True))
    assert (seen, recording.comparison.failed) == ([True], True)


@pytest.mark.parametrize("how", ["garbage", "nan", "shifted"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.int32, torch.bool])
@pytest.mark.parametrize(("only_one", "changed"), [(False, 6), (True, 1)])
def test_corruption_changes_even_a_constant_output(how, dtype, only_one, changed):
    output = torch.ones(2, 3, dtype=dtype)
    corrupt(output, how, only_one)
    assert np.count_nonzero(output.numpy() != 1) == changed
